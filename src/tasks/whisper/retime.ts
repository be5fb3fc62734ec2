import type { Loudness } from "../../audio/loudness.js";
import { OssicleError } from "../../core/errors.js";
import type { CtcModel } from "../../models/ctc-model.js";
import { scope } from "../../tensor/scope.js";
import type { Word } from "../../text/transcript.js";
import { alignScript } from "../align/aligner.js";
import { Evidence } from "../align/evidence.js";
import { runToEnd } from "../turns.js";
import type { Written } from "./words.js";

/**
 * Whisper's words with the times that a CTC model gives them. Where it hears something else altogether, they keep their
 * own.
 */
export async function retimed(
  { passages, words }: Written,
  model: CtcModel,
  samples: Float32Array,
  language: string,
  loudness: Loudness,
): Promise<Word[]> {
  const doubted = words.map((word): Word => ({ ...word, estimated: true }));
  const evidence = new Evidence(model.vocabulary);
  using logits = model.logits(samples);
  using onCpu = await logits.toCpu();
  scope(() => evidence.push(onCpu.squeeze(0)));
  const setting = {
    frameSeconds: model.hop / model.sampleRate,
    duration: samples.length / model.sampleRate,
    language,
    loudness,
  };
  try {
    const { segments, warnings } = runToEnd(alignScript({ text: "", passages }, evidence, setting));
    if (warnings[0]?.code === "TEXT_MISMATCH") return doubted;
    return segments
      .flatMap((segment) => segment.words)
      .map(({ word, start, end, estimated }, index) => ({
        word,
        start,
        end,
        score: words[index].score,
        ...(estimated && { estimated }),
      }));
  } catch (error) {
    if (error instanceof OssicleError && error.code === "BAD_TEXT") return doubted;
    throw error;
  }
}
