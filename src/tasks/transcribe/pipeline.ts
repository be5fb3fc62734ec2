/**
 * The transcription pipeline for every model: VAD, cutting into passages, language identification, recognition,
 * hallucination filtering, and grouping into segments.
 */
import { Loudness } from "../../audio/loudness.js";
import { maxBy, sum } from "../../core/arrays.js";
import { enqueue } from "../../engine/scheduler.js";
import { Boundaries } from "../../models/boundaries.js";
import type { Recognizer } from "../../models/capabilities.js";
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
import { PassageReader, type RecognizedPart } from "./passage-reader.js";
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
  readonly aligner?: Aligner;
  readonly signal?: AbortSignal;
  readonly onSegment?: (segment: Segment) => void;
  /** Gets the time up to which the recording is done. */
  readonly onAdvance?: (seconds: number) => void;
}

/** Each call must have ended before the next. The result does not depend on how the samples are cut into pushes. */
export class Pipeline {
  private readonly cutter: PassageCutter;
  private readonly reader: PassageReader;
  private readonly segments: Segment[] = [];
  private readonly warnings: Warning[] = [];
  private sampleCount = 0;

  constructor(
    private readonly recognizer: Recognizer,
    private readonly options: PipelineOptions,
  ) {
    this.cutter = new PassageCutter(options.sampleRate, recognizer, options.speechDetection === false);
    this.reader = new PassageReader(recognizer, options.signal);
  }

  async push(samples: Float32Array): Promise<void> {
    this.sampleCount += samples.length;
    await this.transcribe(await enqueue(() => this.cutter.push(samples)));
  }

  async finish(): Promise<Transcript> {
    await this.transcribe(await enqueue(() => this.cutter.finish()));
    const { segments, warnings } = this;
    const language = this.recognizer.language ?? mainLanguageOf(segments);
    return transcriptOf(segments, this.sampleCount / this.options.sampleRate, language, warnings);
  }

  private async transcribe(passages: readonly Passage[]): Promise<void> {
    for (const passage of passages) {
      for await (const part of this.reader.read(passage)) await this.emitSegments(part);
    }
    this.options.onAdvance?.(this.cutter.settledSeconds);
  }

  private async emitSegments(part: RecognizedPart): Promise<void> {
    const { passage, span, language, words } = part;
    const warnings: Warning[] = [];
    const warn = (code: Warning["code"], message: string, where: Span): void =>
      void warnings.push({ code, message, ...passage.toRecordingTime(where, true) });
    for (const gap of gapsIn(words, passage, span))
      warn("UNTRANSCRIBED_SPEECH", `About ${Math.round(gap.seconds)} s of speech got no words.`, gap);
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
    { passage, span, language, words }: RecognizedPart,
    onUnaligned: (problem: string) => void,
  ): Promise<SpacedWord[][]> {
    if (words.length === 0) return [];
    const { sampleRate, aligner } = this.options;
    const [samples, loudness] = [passage.samplesOf(span), new Loudness(sampleRate)];
    loudness.push(samples);
    const groups = groupWords(words, this.recognizer, language).map((group) =>
      trimToSpeech(group, passage).map((word) => shifted(word, -span.start)),
    );
    const aligned = aligner && (await enqueue(() => aligner(groups, samples, language, loudness)));
    if (Array.isArray(aligned)) return aligned;
    if (aligned) onUnaligned(aligned);
    return refineBoundaries(groups, new Boundaries(loudness), samples.length / sampleRate);
  }
}

function mainLanguageOf(segments: readonly Segment[]): string | undefined {
  const secondsIn = (language: string | undefined): number =>
    sum(
      segments.flatMap((each) => (each.language === language ? each.words : [])).map(({ start, end }) => end - start),
    );
  return segments.length > 0 ? maxBy(new Set(segments.map(({ language }) => language)), secondsIn) : undefined;
}
