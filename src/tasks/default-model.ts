import { OssicleError } from "../core/errors.js";

/** Whisper transcribes by default. Aligning and fine-tuning need a CTC model. */
export const DEFAULT_MODELS = { whisper: "openai/whisper-base", ctc: "facebook/wav2vec2-base-960h" } as const;

/** `purpose` starts the sentence. */
export function needsCtc(purpose: string): OssicleError {
  return new OssicleError(
    "UNSUPPORTED_MODEL",
    `${purpose} needs a CTC model such as ${DEFAULT_MODELS.ctc}, and Whisper is not one.`,
  );
}
