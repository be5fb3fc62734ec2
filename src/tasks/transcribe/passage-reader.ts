import { maxBy } from "../../core/arrays.js";
import { JobQueue } from "../../engine/scheduler.js";
import type {
  DecodeRequest,
  EncodedPassage,
  LanguageScores,
  PassageSizes,
  Recognizer,
} from "../../models/capabilities.js";
import { type SpacedWord, type Span, shifted, spanOf } from "../../text/transcript.js";
import { decodeInBatch, type PassageEncoder } from "./batcher.js";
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
  /** Loads that model, if it would otherwise wait for the first speech. */
  load?(): Promise<unknown>;
  read(passages: readonly Passage[]): AsyncIterable<RecognizedPart>;
  /** One quick pass, with no retry, in the language and by the model of the latest speech. */
  draft(passage: Passage): Promise<RecognizedPart>;
}

/** Runs one recogniser, a language at a time, and checks its words against the VAD. */
export class PassageReader implements Reader {
  readonly sizes: PassageSizes;
  readonly language: string | undefined;
  private readonly splitter: LanguageSplitter;

  /** Readers with the same `batchKey` share their batches. */
  constructor(
    readonly model: string,
    readonly recognizer: Recognizer,
    private readonly queue = new JobQueue(),
    private readonly batchKey?: string,
  ) {
    [this.sizes, this.language] = [recognizer, recognizer.language];
    this.splitter = new LanguageSplitter(recognizer);
  }

  read(passages: readonly Passage[]): AsyncGenerator<RecognizedPart> {
    return this.readSpans(passages.map((passage) => ({ passage, span: passage.span })));
  }

  async draft(passage: Passage, language = this.language ?? this.splitter.language): Promise<RecognizedPart> {
    const { span } = passage;
    const [part] = await this.recognize(1, "draft", async (encoder) => {
      const encoded = await encoder.encode(passage, span, []);
      const scores = encoded.languages?.whole;
      return [
        { part: { passage, span, language: language ?? (scores && maxBy(scores, ([, score]) => score)[0]) }, encoded },
      ];
    });
    return part;
  }

  /** For speech in any languages. If another model has scored a span as one, it is not divided again. */
  async *readSpans(spans: readonly UnidentifiedPart[]): AsyncGenerator<RecognizedPart> {
    const waiting = [...spans];
    while (waiting.length > 0) {
      const size = Math.min(waiting.length, this.sizes.batchSize ?? 1);
      for (const part of await this.recognize(size, "first", (encoder) => this.takeBatch(waiting, size, encoder)))
        yield { ...part, words: await this.retryGaps(part, 0) };
    }
  }

  /** For parts whose languages are known. They are decoded as one batch. */
  async readParts(parts: readonly Part[], retries = 0): Promise<RecognizedPart[]> {
    const batch = await this.recognize(parts.length, retries > 0 ? "retry" : "first", async (encoder) => {
      const encoded: EncodedPart[] = [];
      for (const part of parts) encoded.push({ part, encoded: await encoder.encode(part.passage, part.span) });
      return encoded;
    });
    const results: RecognizedPart[] = [];
    for (const part of batch) results.push({ ...part, words: await this.retryGaps(part, retries) });
    return results;
  }

  /** Takes parts in one language each from the front of `waiting`. No language depends on words, and so on the batch. */
  private async takeBatch(waiting: UnidentifiedPart[], size: number, encoder: PassageEncoder): Promise<EncodedPart[]> {
    const batch: EncodedPart[] = [];
    while (waiting.length > 0 && batch.length < size) {
      const { passage, span, scores } = waiting.shift() as UnidentifiedPart;
      const encoded = await encoder.encode(passage, span);
      const { language, spans } = scores
        ? { language: this.language, spans: [span] }
        : await this.splitter.split(encoder, encoded, passage, span);
      if (spans.length > 1) {
        encoder.release(encoded);
        waiting.unshift(...spans.map(({ start, end }) => ({ passage, span: { start, end } })));
        continue;
      }
      if (passage.secondsOfSureSpeechIn(span) > 0) this.splitter.follow(language);
      batch.push({ part: { passage, span, language, scores }, encoded });
    }
    return batch;
  }

  /** `encode` gives at most `size` parts. */
  private async recognize(
    size: number,
    pass: "draft" | "first" | "retry",
    encode: (encoder: PassageEncoder) => Promise<EncodedPart[]>,
  ): Promise<RecognizedPart[]> {
    const { recognizer, model, queue, batchKey: key } = this;
    let batch: EncodedPart[] = [];
    async function prepare(encoder: PassageEncoder): Promise<DecodeRequest[]> {
      batch = (await encode(encoder)).map(({ part, encoded }) => {
        const own = encoded.languages?.whole;
        return { encoded, part: own && part.scores ? { ...part, language: likeliestByBoth(own, part.scores) } : part };
      });
      return batch.map(({ encoded, part: { passage, span, language } }) => ({
        encoded,
        language,
        skipsFallback: pass === "draft" || passage.secondsOfSureSpeechIn(span) === 0,
      }));
    }
    const decoded = await decodeInBatch({ recognizer, key, queue, size, prepare });
    const { hallucinationScore, punctuates, translatesTo, hasCoarseTimes } = recognizer;
    return batch.map(({ part, encoded: { noSpeech = 0 } }, index) => {
      const placed = decoded[index].map((word) => shifted(word, part.span.start));
      const evidence = { noSpeech, hallucinationScore, isRetry: pass === "retry" };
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
