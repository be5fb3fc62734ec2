import { throwIfCancelled } from "../../core/task-context.js";
import { enqueue, readMessages } from "../../engine/scheduler.js";
import type { EncodedPassage, LanguageScores, PassageSizes, Recognizer } from "../../models/capabilities.js";
import { type SpacedWord, type Span, shifted, spanOf } from "../../text/transcript.js";
import { withoutHallucinations } from "./check.js";
import { LanguageSplitter } from "./language-splitter.js";
import { likeliestByBoth } from "./languages.js";
import type { Passage } from "./passage.js";
import { partsToRetry, withRetried } from "./retry.js";
import { groupWords } from "./segments.js";

/** A part of a passage that is in one language. */
export interface Part {
  readonly passage: Passage;
  readonly span: Span;
  readonly language: string | undefined;
  /** Another model's scores for it. A recogniser that has scores of its own takes the likeliest language by both. */
  readonly scores?: LanguageScores;
}

type UnidentifiedPart = Omit<Part, "language">;
type Encode = (part: UnidentifiedPart) => Promise<EncodedPassage>;

interface EncodedPart {
  readonly part: Part;
  readonly encoded: EncodedPassage;
}

export interface RecognizedPart extends Part {
  readonly words: readonly SpacedWord[];
  /** The model that wrote them, and how it writes. */
  readonly model: string;
  readonly style: Pick<Recognizer, "punctuates" | "translatesTo" | "hasCoarseTimes">;
  /** The spans that may be in a language which that model does not know. */
  readonly foreign?: readonly { readonly span: Span; readonly language?: string }[];
}

/** Turns a recording's passages into words, in order. */
export interface Reader {
  readonly sizes: PassageSizes;
  /** The spoken language, if that is known beforehand. */
  readonly language?: string;
  /** The model that it starts with. */
  readonly model: string;
  read(passages: readonly Passage[]): AsyncIterable<RecognizedPart>;
}

/** Runs one recogniser, a language at a time, and checks its words against the VAD. */
export class PassageReader implements Reader {
  readonly sizes: PassageSizes;
  readonly language: string | undefined;
  private readonly splitter: LanguageSplitter;

  constructor(
    readonly model: string,
    private readonly recognizer: Recognizer,
    private readonly signal?: AbortSignal,
  ) {
    [this.sizes, this.language] = [recognizer, recognizer.language];
    this.splitter = new LanguageSplitter(recognizer);
  }

  read(passages: readonly Passage[]): AsyncGenerator<RecognizedPart> {
    return this.readSpans(passages.map((passage) => ({ passage, span: passage.span })));
  }

  /** For speech in any languages. If another model has scored a span as one, it is not divided again. */
  async *readSpans(spans: readonly UnidentifiedPart[]): AsyncGenerator<RecognizedPart> {
    const waiting = [...spans];
    while (waiting.length > 0) {
      const batch = await withEncoder(this.recognizer, this.signal, async (encode) =>
        this.decode(await this.takeBatch(waiting, encode), false),
      );
      for (const part of batch) yield { ...part, words: await this.retryGaps(part, 0) };
    }
  }

  /** For parts whose languages are known. They are decoded as one batch. */
  async readParts(parts: readonly Part[], retries = 0): Promise<RecognizedPart[]> {
    const batch = await withEncoder(this.recognizer, this.signal, async (encode) => {
      const encoded: EncodedPart[] = [];
      for (const part of parts) encoded.push({ part, encoded: await encode(part) });
      return this.decode(encoded, retries > 0);
    });
    const results: RecognizedPart[] = [];
    for (const part of batch) results.push({ ...part, words: await this.retryGaps(part, retries) });
    return results;
  }

  /** Takes parts in one language each from the front of `waiting`. No language depends on words, and so on the batch. */
  private async takeBatch(waiting: UnidentifiedPart[], encode: Encode): Promise<EncodedPart[]> {
    const batch: EncodedPart[] = [];
    while (waiting.length > 0 && batch.length < (this.sizes.batchSize ?? 1)) {
      const { passage, span, scores } = waiting.shift() as UnidentifiedPart;
      const encoded = await encode({ passage, span });
      const { language, spans } = scores
        ? { language: this.language, spans: [span] }
        : await this.splitter.split(encoded, passage, span);
      if (spans.length > 1) {
        encoded[Symbol.dispose]();
        waiting.unshift(...spans.map(({ start, end }) => ({ passage, span: { start, end } })));
        continue;
      }
      if (passage.secondsOfSureSpeechIn(span) > 0) this.splitter.follow(language);
      batch.push({ part: { passage, span, language, scores }, encoded });
    }
    return batch;
  }

  private async decode(batch: readonly EncodedPart[], isRetry: boolean): Promise<RecognizedPart[]> {
    const { recognizer, model } = this;
    const { hallucinationScore, punctuates, translatesTo, hasCoarseTimes } = recognizer;
    const parts = batch.map(({ part, encoded }) => {
      const own = encoded.languages?.whole;
      return own && part.scores ? { ...part, language: likeliestByBoth(own, part.scores) } : part;
    });
    const decoded = await recognizer.decode(
      parts.map(({ passage, span, language }, index) => ({
        encoded: batch[index].encoded,
        language,
        isLikelyNoSpeech: passage.secondsOfSureSpeechIn(span) === 0,
      })),
    );
    return parts.map((part, index) => {
      const placed = decoded[index].map((word) => shifted(word, part.span.start));
      const evidence = { noSpeech: batch[index].encoded.noSpeech ?? 0, hallucinationScore, isRetry };
      const words = withoutHallucinations(groupWords(placed, recognizer, part.language), part.passage, evidence);
      return { ...part, words, model, style: { punctuates, translatesTo, hasCoarseTimes } };
    });
  }

  /** The words, after speech that got none has been recognised again by itself. */
  private async retryGaps(recognized: RecognizedPart, retries: number): Promise<readonly SpacedWord[]> {
    const { passage, language } = recognized;
    let { words } = recognized;
    for (const spans of partsToRetry(words, passage, recognized.span, retries)) {
      const retried: SpacedWord[] = [];
      for (const span of spans)
        retried.push(...(await this.readParts([{ passage, span, language }], retries + 1))[0].words);
      words = withRetried(words, retried, passage, spanOf(spans));
    }
    return words;
  }
}

/** One item of the engine's queue, so that only one task at a time holds encoder outputs. They end with `work`. */
export function withEncoder<Result>(
  recognizer: Recognizer,
  signal: AbortSignal | undefined,
  work: (encode: Encode) => Promise<Result>,
): Promise<Result> {
  const held: EncodedPassage[] = [];
  async function encode({ passage, span }: UnidentifiedPart): Promise<EncodedPassage> {
    if (held.length > 0) await readMessages();
    throwIfCancelled(signal);
    const utterances = passage.utterancesIn(span).map((utterance) => shifted(utterance, -span.start));
    held.push(await recognizer.encode(passage.samplesOf(span), utterances));
    return held[held.length - 1];
  }
  return enqueue(() =>
    work(encode).finally(() => {
      for (const each of held) each[Symbol.dispose]();
    }),
  );
}
