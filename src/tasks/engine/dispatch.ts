/** Gives a transcription to the code for its kind of model, which must be one that its options apply to. */

import { OssicleError } from "../../core/errors.js";
import type { Track } from "../../media/track.js";
import type { SpeechModel } from "../../models/load.js";
import type { Transcript } from "../../text/transcript.js";
import { transcribeWithCtc } from "../ctc-track.js";
import { DEFAULT_MODELS } from "../default-model.js";
import type { Recognition } from "../recognition.js";
import { checkEnglish, WHISPER_OPTIONS } from "../whisper/options.js";
import { asCtc, type ModelShelf } from "./model-shelf.js";
import type { Decoding } from "./protocol.js";

const ONLY_FOR: Readonly<Record<SpeechModel["kind"], readonly (keyof Decoding)[]>> = {
  ctc: ["lm", "lmWeight", "wordBonus", "hotwordWeight"],
  whisper: ["alignModel", ...WHISPER_OPTIONS],
};

const AS_IF_ABSENT: Decoding = { align: false, fallback: true };

export async function transcribeAny(
  model: SpeechModel,
  track: Track,
  decoding: Decoding,
  options: Recognition,
  shelf: ModelShelf,
): Promise<Transcript> {
  const other = model.kind === "ctc" ? "whisper" : "ctc";
  const misfit = ONLY_FOR[other].find((name) => decoding[name] !== undefined && decoding[name] !== AS_IF_ABSENT[name]);
  if (misfit) {
    const flag =
      misfit === "fallback" ? "no-fallback" : misfit.replaceAll(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    const [is, needs] = model.kind === "ctc" ? ["a CTC model", "Whisper"] : ["Whisper", "a CTC model"];
    throw new OssicleError(
      "UNSUPPORTED_MODEL",
      `The option ${misfit} (--${flag}) does not apply to ${is}. Leave it out, or choose ${needs} such as ${DEFAULT_MODELS[other]}.`,
    );
  }
  const { lm, align, alignModel } = decoding;
  if (model.kind === "ctc")
    return transcribeWithCtc(model, track, { ...options, ...decoding, lm: lm && shelf.languageModel(lm) });
  const { transcribeWithWhisper } = await import("../whisper/transcribe-track.js");
  if (!align && alignModel === undefined) return transcribeWithWhisper(model, track, { ...options, ...decoding });

  const isEnglishOnly = alignModel === undefined;
  if (isEnglishOnly && decoding.language) checkEnglish(decoding.language);
  const aligner = asCtc(
    await shelf.get(
      alignModel ?? { name: DEFAULT_MODELS.ctc, device: model.device, precision: model.precision },
      options,
    ),
    "Aligning",
  );
  if (aligner.sampleRate !== model.sampleRate)
    throw new OssicleError(
      "UNSUPPORTED_MODEL",
      `The model for aligning must take ${model.sampleRate} Hz, as Whisper does.`,
    );
  return transcribeWithWhisper(model, track, { ...options, ...decoding, aligner: { model: aligner, isEnglishOnly } });
}
