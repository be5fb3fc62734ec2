/**
 * The transcription pipeline for every model: VAD, cutting into passages, language identification, recognition,
 * hallucination filtering, and grouping into segments.
 */
import { Loudness } from "../../audio/loudness.js";
import { maxBy, sum } from "../../core/arrays.js";
import { enqueue } from "../../engine/scheduler.js";
import { Boundaries } from "../../models/boundaries.js";
import { snapJunctions } from "../../models/load.js";
import { boundedByPauses } from "../../models/pauses.js";
import { textOf } from "../../text/phrases.js";
import {
  type Segment,
  type SpacedWord,
  type Span,
  shifted,
  spanOf,
  type Transcript,
  transcriptOf,
  type Warning,
} from "../../text/transcript.js";
import { gapsIn, lowScoreRuns } from "./check.js";
import type { Passage } from "./passage.js";
import { PassageCutter } from "./passage-cutter.js";
import type { Reader, RecognizedPart } from "./passage-reader.js";
import { groupWords, refineBoundaries, segmentOfWords, trimToSpeech } from "./segments.js";

/** Gives sentences the times of a second model, or the reason why it cannot. */
export type Aligner = (
  sentences: readonly SpacedWord[][],
  samples: Float32Array,
  language: string | undefined,
  loudness: Loudness,
) => Promise<SpacedWord[][] | string>;

export interface PipelineOptions {
  /** Of the samples that are pushed, and that the recogniser takes. */
  readonly sampleRate: number;
  readonly speechDetection?: boolean;
  /** Whether samples may be slow to come, so that no passage should wait for others to fill a batch. */
  readonly isLive?: boolean;
  readonly aligner?: Aligner;
  readonly onSegment?: (segment: Segment) => void;
  /** Gets the time up to which the recording is done. */
  readonly onAdvance?: (seconds: number) => void;
}

/** Each call must have ended before the next. The result does not depend on how the samples are cut into pushes. */
export class Pipeline {
  private readonly cutter: PassageCutter;
  private readonly waiting: Passage[] = [];
  private hasRead = false;
  /** The seconds of words that each model has written. */
  private readonly written = new Map<string, number>();
  private readonly segments: Segment[] = [];
  private readonly warnings: Warning[] = [];
  private sampleCount = 0;

  constructor(
    private readonly reader: Reader,
    private readonly options: PipelineOptions,
  ) {
    this.cutter = new PassageCutter(options.sampleRate, reader.sizes, options.speechDetection === false);
  }

  async push(samples: Float32Array): Promise<void> {
    this.sampleCount += samples.length;
    this.waiting.push(...(await enqueue(() => this.cutter.push(samples))));
    while (this.waiting.length >= this.batchSize) await this.readBatch();
    if (this.waiting.length === 0) this.options.onAdvance?.(this.cutter.settledSeconds);
  }

  async finish(): Promise<Transcript> {
    this.waiting.push(...(await enqueue(() => this.cutter.finish())));
    while (this.waiting.length > 0) await this.readBatch();
    const { segments, warnings } = this;
    const language = this.reader.language ?? mainLanguageOf(segments);
    const [model] = maxBy([[this.reader.model, 0] as const, ...this.written], ([, seconds]) => seconds);
    return { ...transcriptOf(segments, this.sampleCount / this.options.sampleRate, language, warnings), model };
  }

  /** For a caller that follows the segments, the first passage goes alone. */
  private get batchSize(): number {
    const { isLive, onSegment } = this.options;
    return isLive || (onSegment && !this.hasRead) ? 1 : (this.reader.sizes.batchSize ?? 1);
  }

  private async readBatch(): Promise<void> {
    const batch = this.waiting.splice(0, this.batchSize);
    this.hasRead = true;
    for await (const part of this.reader.read(batch)) await this.emitSegments(part);
  }

  private async emitSegments(part: RecognizedPart): Promise<void> {
    const { passage, span, language, words, model, foreign = [] } = part;
    this.written.set(model, (this.written.get(model) ?? 0) + secondsOf(words));
    const warnings: Warning[] = [];
    const warn = (code: Warning["code"], message: string, where: Span): void =>
      void warnings.push({ code, message, ...passage.toRecordingTime(where, true) });
    for (const gap of gapsIn(words, passage, span))
      warn("UNTRANSCRIBED_SPEECH", `About ${Math.round(gap.seconds)} s of speech got no words.`, gap);
    for (const each of foreign) warn("UNKNOWN_LANGUAGE", foreignMessage(model, each.language), each.span);
    for (const run of lowScoreRuns(words)) {
      warn("LOW_SCORE", `These words are probably wrong: ${JSON.stringify(textOf(run))}.`, spanOf(run));
    }

    for (const group of await this.timedGroups(part, (problem) => warn("NOT_ALIGNED", problem, span))) {
      const placed = group.map((word) => ({ ...word, ...passage.toRecordingTime(shifted(word, span.start)) }));
      const segment = { ...segmentOfWords(placed), ...(language && { language }) };
      this.segments.push(segment);
      this.options.onSegment?.(segment);
    }
    this.warnings.push(...warnings.sort((a, b) => a.start - b.start));
  }

  /** The words of each segment, with their final times from the start of the part. */
  private async timedGroups(
    { passage, span, language, words, style }: RecognizedPart,
    onUnaligned: (problem: string) => void,
  ): Promise<SpacedWord[][]> {
    if (words.length === 0) return [];
    const { sampleRate, aligner } = this.options;
    const [samples, loudness] = [passage.samplesOf(span), new Loudness(sampleRate)];
    loudness.push(samples);
    const groups = groupWords(words, style, language).map((group) =>
      trimToSpeech(group, passage).map((word) => shifted(word, -span.start)),
    );
    const aligned = aligner && (await enqueue(() => aligner(groups, samples, language, loudness)));
    if (Array.isArray(aligned)) return aligned;
    if (aligned) onUnaligned(aligned);
    const duration = samples.length / sampleRate;
    if (!style.hasCoarseTimes) return refineBoundaries(groups, new Boundaries(loudness), duration);
    const bounded = boundedByPauses(groups.flat(), loudness, duration);
    const snapped = language === "en" ? snapJunctions(bounded, samples, sampleRate) : bounded;
    return groups.map(({ length }) => snapped.splice(0, length));
  }
}

function foreignMessage(model: string, language: string | undefined): string {
  return language
    ? `This seems to be in the language "${language}", which ${model} does not know, so any words here are wrong.`
    : `This speech is unclear, or in a language that ${model} does not know, so its words may be wrong.`;
}

const secondsOf = (words: readonly Span[]): number => sum(words.map(({ start, end }) => end - start));

function mainLanguageOf(segments: readonly Segment[]): string | undefined {
  const secondsIn = (language: string | undefined): number =>
    secondsOf(segments.flatMap((each) => (each.language === language ? each.words : [])));
  return segments.length > 0 ? maxBy(new Set(segments.map(({ language }) => language)), secondsIn) : undefined;
}
