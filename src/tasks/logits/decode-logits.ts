import { parseOptions } from "../../core/options.js";
import { BEAM_OPTIONS, type BeamOptions } from "../../ctc/beam/options.js";
import { Boundaries } from "../../models/boundaries.js";
import { ctcDecoder } from "../../models/ctc-recognizer.js";
import { scope } from "../../tensor/scope.js";
import { type Transcript, transcriptOf } from "../../text/transcript.js";
import { byPauses, refineBoundaries, segmentOfWords } from "../transcribe/segments.js";
import { checkLogitsOptions, type Logits, type LogitsOptions, rowsOf } from "./input.js";

/** The options of `decodeLogits`. Any of `beam`, `lm` and `hotwords` turns greedy decoding into a beam search. */
export type DecodeOptions = LogitsOptions & BeamOptions;

/**
 * Turns the logits of a CTC model, from any runtime, into a transcript with word times.
 *
 * @example
 * const vocabulary = Vocabulary.from(["<pad>", "A"]);
 * decodeLogits(tensor([[0, 9], [9, 0]]), { vocabulary, frameSeconds: 0.02 }).text; // "A"
 */
export function decodeLogits(logits: Logits, options: DecodeOptions): Transcript {
  checkLogitsOptions("decodeLogits", options, Object.keys(BEAM_OPTIONS));
  const search = parseOptions("decodeLogits", BEAM_OPTIONS, options);
  const { vocabulary, frameSeconds } = options;
  return scope(() => {
    const rows = rowsOf("decodeLogits", logits, vocabulary.size);
    const duration = rows.size(0) * frameSeconds;
    const groups = byPauses(ctcDecoder(vocabulary, frameSeconds, search)(rows));
    return transcriptOf(
      refineBoundaries(groups, new Boundaries(), duration).map((words) => segmentOfWords(words)),
      duration,
    );
  });
}
