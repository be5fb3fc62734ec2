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

  async *read(passages: readonly Passage[]): AsyncGenerator<RecognizedPart> {
    for (const passage of passages) yield* this.readSpan({ passage, span: passage.span });
  }

  /** For speech in any languages. If another model has scored it as one, it is not divided again. */
  async *readSpan({ passage, span, scores }: Omit<Part, "language">): AsyncGenerator<RecognizedPart> {
    const found = await withEncoded(this.recognizer, [{ passage, span }], this.signal, async (encoded) => {
      const { language, spans } = scores
        ? { language: this.language, spans: [span] }
        : await this.splitter.split(encoded[0], passage, span);
      return spans.length > 1 ? spans : (await this.decode(encoded, [{ passage, span, language, scores }], false))[0];
    });
    if (Array.isArray(found)) {
      for (const { start, end } of found) yield* this.readSpan({ passage, span: { start, end } });
      return;
    }
    const words = await this.retryGaps(found, 0);
    if (words.length > 0) this.splitter.follow(found.language);
    yield { ...found, words };
  }

  /** For parts whose languages are known. They are decoded as one batch. */
  async readParts(parts: readonly Part[], retries = 0): Promise<RecognizedPart[]> {
    const decode = (encoded: EncodedPassage[]): Promise<RecognizedPart[]> => this.decode(encoded, parts, retries > 0);
    const results: RecognizedPart[] = [];
    for (const part of await withEncoded(this.recognizer, parts, this.signal, decode))
      results.push({ ...part, words: await this.retryGaps(part, retries) });
    return results;
  }

  private async decode(encoded: EncodedPassage[], given: readonly Part[], isRetry: boolean): Promise<RecognizedPart[]> {
    const { recognizer, model } = this;
    const { hallucinationScore, punctuates, translatesTo, hasCoarseTimes } = recognizer;
    const parts = given.map((part, index) => {
      const own = encoded[index].languages?.whole;
      return own && part.scores ? { ...part, language: likeliestByBoth(own, part.scores) } : part;
    });
    const decoded = await recognizer.decode(
      parts.map(({ passage, span, language }, index) => ({
        encoded: encoded[index],
        language,
        isLikelyNoSpeech: passage.secondsOfSureSpeechIn(span) === 0,
      })),
    );
    return parts.map((part, index) => {
      const placed = decoded[index].map((word) => shifted(word, part.span.start));
      const evidence = { noSpeech: encoded[index].noSpeech ?? 0, hallucinationScore, isRetry };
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

/** One item of the engine's queue, so that only one task at a time holds encoder outputs. */
export function withEncoded<Result>(
  recognizer: Recognizer,
  parts: readonly Omit<Part, "language">[],
  signal: AbortSignal | undefined,
  work: (encoded: EncodedPassage[]) => Promise<Result>,
): Promise<Result> {
  return enqueue(async () => {
    const encoded: EncodedPassage[] = [];
    try {
      for (const { passage, span } of parts) {
        if (encoded.length > 0) await readMessages();
        throwIfCancelled(signal);
        const utterances = passage.utterancesIn(span).map((utterance) => shifted(utterance, -span.start));
        encoded.push(await recognizer.encode(passage.samplesOf(span), utterances));
      }
      return await work(encoded);
    } finally {
      for (const each of encoded) each[Symbol.dispose]();
    }
  });
}
