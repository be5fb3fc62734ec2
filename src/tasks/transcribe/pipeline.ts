/**
 * The transcription pipeline for every model: VAD, cutting into passages, language identification, recognition,
 * hallucination filtering, and grouping into segments.
 */
import { maxBy, sum } from "../../core/arrays.js";
import { type Segment, type Span, type Transcript, transcriptOf, type Warning } from "../../text/transcript.js";
import type { Passage } from "./passage.js";
import { PassageCutter } from "./passage-cutter.js";
import type { Reader, RecognizedPart } from "./passage-reader.js";
import { segmentOfWords } from "./segments.js";
import { type TimingOptions, timedPart } from "./timed-part.js";

export interface PipelineOptions extends TimingOptions {
  readonly speechDetection?: boolean;
  /** Whether samples may be slow to come, so that no passage should wait for others to fill a batch. */
  readonly isStream?: boolean;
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
    this.waiting.push(...(await this.options.queue.enqueue(() => this.cutter.push(samples))));
    while (this.waiting.length >= this.batchSize) await this.readBatch();
    if (this.waiting.length === 0) this.options.onAdvance?.(this.cutter.settledSeconds);
  }

  async finish(): Promise<Transcript> {
    this.waiting.push(...(await this.options.queue.enqueue(() => this.cutter.finish())));
    while (this.waiting.length > 0) await this.readBatch();
    const { segments, warnings } = this;
    const language = this.reader.language ?? mainLanguageOf(segments);
    const [model] = maxBy([[this.reader.model, 0] as const, ...this.written], ([, seconds]) => seconds);
    return { ...transcriptOf(segments, this.sampleCount / this.options.sampleRate, language, warnings), model };
  }

  /** For a caller that follows the segments, the first passage goes alone. */
  private get batchSize(): number {
    const { isStream, onSegment } = this.options;
    return isStream || (onSegment && !this.hasRead) ? 1 : (this.reader.sizes.batchSize ?? 1);
  }

  private async readBatch(): Promise<void> {
    const batch = this.waiting.splice(0, this.batchSize);
    this.hasRead = true;
    for await (const part of this.reader.read(batch)) await this.emitSegments(part);
  }

  private async emitSegments(part: RecognizedPart): Promise<void> {
    const { language, words, model } = part;
    this.written.set(model, (this.written.get(model) ?? 0) + secondsOf(words));
    const { groups, warnings } = await timedPart(part, this.options);
    for (const group of groups) {
      const segment = segmentOfWords(group, language);
      this.segments.push(segment);
      this.options.onSegment?.(segment);
    }
    this.warnings.push(...warnings);
  }
}

const secondsOf = (words: readonly Span[]): number => sum(words.map(({ start, end }) => end - start));

function mainLanguageOf(segments: readonly Segment[]): string | undefined {
  const secondsIn = (language: string | undefined): number =>
    secondsOf(segments.flatMap((each) => (each.language === language ? each.words : [])));
  return segments.length > 0 ? maxBy(new Set(segments.map(({ language }) => language)), secondsIn) : undefined;
}
