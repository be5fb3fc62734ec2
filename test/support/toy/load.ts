import type { Parsed } from "../../core/options.js";
import type { Span } from "../../text/transcript.js";
import type { DecodeRequest, EncodedPassage, SpeechModel } from "../capabilities.js";
import type { TOY_OPTIONS } from "./options.js";

type Utterances = EncodedPassage & { utterances: readonly Span[] };

/** A recogniser that writes one word for each utterance. */
export function loadToy(): SpeechModel<Parsed<typeof TOY_OPTIONS>> {
  console.error("The toy is loaded.");
  return {
    device: "cpu",
    precision: "float32",
    sampleRate: 16_000,
    frameSeconds: 0.02,
    recognizer: ({ onlyWord: word = "toy" }) => ({
      maxSeconds: 30,
      punctuates: false,
      hallucinationScore: 0.5,
      encode: async (_samples, utterances) => ({ utterances, [Symbol.dispose]() {} }),
      decode: async (batch: readonly DecodeRequest<Utterances>[]) =>
        batch.map(({ encoded }) => encoded.utterances.map((span) => ({ ...span, word, space: " ", score: 1 }))),
    }),
    dispose() {},
  };
}
