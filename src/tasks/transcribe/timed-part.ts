/** From a recogniser's words to groups with their final times in the recording, and the warnings that they call for. */
import { Loudness } from "../../audio/loudness.js";
import type { Preempt } from "../../core/steps.js";
import type { JobQueue } from "../../engine/scheduler.js";
import { Boundaries } from "../../models/boundaries.js";
import { snapJunctions } from "../../models/load.js";
import { boundedByPauses } from "../../models/pauses.js";
import { textOf } from "../../text/phrases.js";
import { type SpacedWord, type Span, shifted, spanOf, type Warning } from "../../text/transcript.js";
import { gapsIn, lowScoreRuns } from "./check.js";
import type { RecognizedPart } from "./passage-reader.js";
import { groupWords, refineBoundaries, trimToSpeech } from "./segments.js";

/** Gives sentences the times of a second model, or the reason why it cannot. */
export type Aligner = (
  sentences: readonly SpacedWord[][],
  samples: Float32Array,
  language: string | undefined,
  loudness: Loudness,
  preempt: Preempt,
) => Promise<SpacedWord[][] | string>;

export interface TimingOptions {
  /** Of the samples that are pushed, and that the recogniser takes. */
  readonly sampleRate: number;
  readonly queue: JobQueue;
  readonly aligner?: Aligner;
  /** The times of words that an earlier reading has settled. */
  readonly known?: readonly Span[];
}

export interface TimedPart {
  /** The words of each segment. */
  readonly groups: SpacedWord[][];
  readonly warnings: Warning[];
}

export async function timedPart(part: RecognizedPart, options: TimingOptions): Promise<TimedPart> {
  const { passage, span, words, model, foreign = [] } = part;
  const warnings: Warning[] = [];
  const warn = (code: Warning["code"], message: string, where: Span): void =>
    void warnings.push({ code, message, ...passage.toRecordingTime(where, true) });
  for (const gap of gapsIn(words, passage, span))
    warn("UNTRANSCRIBED_SPEECH", `About ${Math.round(gap.seconds)} s of speech got no words.`, gap);
  for (const each of foreign) warn("UNKNOWN_LANGUAGE", foreignMessage(model, each.language), each.span);
  for (const run of lowScoreRuns(words)) {
    warn("LOW_SCORE", `These words are probably wrong: ${JSON.stringify(textOf(run))}.`, spanOf(run));
  }

  const groups = await timedGroups(part, options, (problem) => warn("NOT_ALIGNED", problem, span));
  return {
    groups: groups.map((group) =>
      group.map((word) => ({ ...word, ...passage.toRecordingTime(shifted(word, span.start)) })),
    ),
    warnings: warnings.sort((a, b) => a.start - b.start),
  };
}

/** Their times count from the start of the part. */
async function timedGroups(
  { passage, span, language, words, style }: RecognizedPart,
  { sampleRate, queue, aligner, known }: TimingOptions,
  onUnaligned: (problem: string) => void,
): Promise<SpacedWord[][]> {
  if (words.length === 0) return [];
  const [samples, loudness] = [passage.samplesOf(span), new Loudness(sampleRate)];
  loudness.push(samples);
  const groups = groupWords(words, style, language).map((group) =>
    trimToSpeech(group, passage, known).map((word) => shifted(word, -span.start)),
  );
  const aligned = aligner && (await queue.enqueue((preempt) => aligner(groups, samples, language, loudness, preempt)));
  if (Array.isArray(aligned)) return aligned;
  if (aligned) onUnaligned(aligned);
  const duration = samples.length / sampleRate;
  if (!style.hasCoarseTimes) return refineBoundaries(groups, new Boundaries(loudness), duration);
  const bounded = boundedByPauses(groups.flat(), loudness, duration);
  const snapped = language === "en" ? snapJunctions(bounded, samples, sampleRate) : bounded;
  return groups.map(({ length }) => snapped.splice(0, length));
}

function foreignMessage(model: string, language: string | undefined): string {
  return language
    ? `This seems to be in the language "${language}", which ${model} does not know, so any words here are wrong.`
    : `This speech is unclear, or in a language that ${model} does not know, so its words may be wrong.`;
}
