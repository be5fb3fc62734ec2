import { OssicleError } from "../core/errors.js";
import type { CtcModel, SpeechModel } from "../models/capabilities.js";

/** Whisper transcribes by default. Aligning and fine-tuning need a CTC model. */
export const DEFAULT_MODELS = { whisper: "openai/whisper-base", ctc: "facebook/wav2vec2-base-960h" } as const;

/** `purpose` starts the sentence. */
export function needsCtc(purpose: string): OssicleError {
  return new OssicleError(
    "UNSUPPORTED_MODEL",
    `${purpose} needs a CTC model such as ${DEFAULT_MODELS.ctc}, and this is not one.`,
  );
}

export function asCtc({ ctc }: Pick<SpeechModel, "ctc">, purpose: string): CtcModel {
  if (ctc) return ctc;
  throw needsCtc(purpose);
}
