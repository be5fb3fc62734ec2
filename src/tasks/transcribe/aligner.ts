import type { Loudness } from "../../audio/loudness.js";
import { OssicleError } from "../../core/errors.js";
import { type Preempt, runPreemptibly, runToEnd } from "../../core/steps.js";
import type { JobContext } from "../../engine/worker.js";
import { asCtc } from "../../models/architectures.js";
import type { CtcModel, SpeechModel } from "../../models/capabilities.js";
import { DEFAULT_CTC_MODEL } from "../../models/defaults.js";
import { scope } from "../../tensor/scope.js";
import { textOf } from "../../text/phrases.js";
import type { SpacedWord } from "../../text/transcript.js";
import { alignScript } from "../align/aligner.js";
import { Emissions } from "../align/emissions.js";
import type { Decoding } from "../calls.js";
import type { Aligner } from "./timed-part.js";

/** For the option `align`. The default model knows only English, so speech in other languages keeps its times. */
export async function loadAligner(
  { device, precision, sampleRate }: Pick<SpeechModel, "device" | "precision" | "sampleRate">,
  { alignModel, language: candidates }: Decoding,
  context: Pick<JobContext, "model">,
): Promise<Aligner> {
  const knows = (language = "en"): boolean => alignModel !== undefined || /^en\b/i.test(language);
  const unknown = (language: unknown): string =>
    `The speech is in the language "${language}", but the default model for aligning knows only English. Name a CTC model for it with --align-model (alignModel in the library), or if it is English after all, pass --language en.`;
  if (candidates && !candidates.some(knows)) throw new OssicleError("UNSUPPORTED_MODEL", unknown(candidates));
  const key = alignModel ?? { name: DEFAULT_CTC_MODEL, device, precision };
  const model = asCtc(await context.model(key), "Aligning");
  if (model.sampleRate !== sampleRate) {
    const problem = `The model for aligning must take ${sampleRate} Hz, as the one that transcribes does.`;
    throw new OssicleError("UNSUPPORTED_MODEL", problem);
  }
  return async (sentences, samples, language, loudness, preempt) => {
    if (!knows(language)) return unknown(language);
    const aligned = await alignWords(sentences, model, samples, language, loudness, preempt);
    return aligned ?? "The model for aligning hears other words here, so they keep their rough times.";
  };
}

/** Forced alignment of a recogniser's sentences with a CTC model. `undefined` if they do not match its emissions. */
async function alignWords(
  sentences: readonly SpacedWord[][],
  model: CtcModel,
  samples: Float32Array,
  language: string | undefined,
  loudness: Loudness,
  preempt: Preempt,
): Promise<SpacedWord[][] | undefined> {
  if (samples.length < model.receptiveField) return undefined;
  const emissions = new Emissions(model.vocabulary);
  using logits = await runPreemptibly(model.logits(samples), preempt);
  using onCpu = await logits.toCpu();
  scope(() => emissions.push(onCpu.squeeze(0)));
  const passages = sentences.map((words) => ({
    text: textOf(words),
    words: words.map(({ word }) => ({ text: word, spokenText: word, start: 0, end: 0, isAnnotation: false })),
  }));
  const [frameSeconds, duration] = [model.hop / model.sampleRate, samples.length / model.sampleRate];
  try {
    const steps = alignScript({ text: "", passages }, emissions, { frameSeconds, duration, language, loudness });
    const { segments, warnings } = runToEnd(steps);
    if (warnings[0]?.code === "TEXT_MISMATCH") return undefined;
    return segments.map(({ words }, sentence) =>
      words.map(({ start, end, estimated }, index) => {
        const { word, space, score } = sentences[sentence][index];
        return { word, space, start, end, score, ...(estimated && { estimated }) };
      }),
    );
  } catch (error) {
    if (error instanceof OssicleError && error.code === "BAD_TEXT") return undefined;
    throw error;
  }
}
