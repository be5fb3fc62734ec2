import { maxBy, runsOf, sum } from "../../core/arrays.js";
import { JobQueue } from "../../engine/scheduler.js";
import type { EncodedPassage, LanguageScores, PassageSizes, Recognizer } from "../../models/capabilities.js";
import { type Span, spanOf } from "../../text/transcript.js";
import { PassageEncoder } from "./batcher.js";
import { doubtfulSpans, narrowed, seemsForeign } from "./foreign-speech.js";
import { LanguageSplitter } from "./language-splitter.js";
import type { Passage } from "./passage.js";
import type { Part, PassageReader, Reader, RecognizedPart } from "./passage-reader.js";

/** Below these probabilities of the specialist's languages, speech is likely to be in another, and is sure to be. */
const FOREIGN = { likely: 0.3, sure: 0.02 };
/** The identifier gives noise a language too, which must not cause a download. */
const MAX_NO_SPEECH = 0.5;
/** A few words are easily misidentified, so amid speech in a known language their probability counts as at least this. */
const MIN_PROBABILITY_WITHIN_KNOWN = 0.45;

/** The models of one recording. Each is loaded when it is first asked for. */
export interface Routes extends Omit<Reader, "load" | "read" | "draft"> {
  /** Those that the specialist knows, and that may be spoken. */
  readonly languages: readonly string[];
  /** Absent if there is no choice of language, or no model that can tell it. */
  readonly identifier?: Recognizer;
  specialist(): Promise<PassageReader>;
  /** Whether the specialist can be asked for a second opinion without a download. */
  isSpecialistAtHand(): Promise<boolean>;
  /** A model for any language, if one may be used. */
  generalist?(): Promise<PassageReader | undefined>;
}

/** What the identifier makes of some speech. */
interface Identified extends Part {
  /** That of the specialist's languages together. */
  readonly probability?: number;
  /** Present if the speech is likely to be in another. */
  readonly foreignLanguage?: string;
}

const isSurelyForeign = ({ foreignLanguage, probability = 1 }: Identified): boolean =>
  foreignLanguage !== undefined && probability < FOREIGN.sure;

const areReadTogether = (...pair: Identified[]): boolean =>
  pair.every(isSurelyForeign) || pair.every(({ foreignLanguage }) => !foreignLanguage);

/**
 * Reads with a specialist: a model that knows only some languages, and cannot tell which it hears. Another model
 * identifies them. Speech in any other goes to a generalist, or else is marked as foreign.
 */
export class RoutingReader implements Reader {
  readonly model: string;
  readonly sizes: PassageSizes;
  readonly language: string | undefined;
  private readonly splitter: LanguageSplitter | undefined;
  /** Whether the latest speech went straight to the generalist. */
  private isWithGeneralist = false;

  constructor(
    private readonly routes: Routes,
    private readonly queue = new JobQueue(),
  ) {
    [this.model, this.language] = [routes.model, routes.language];
    const maxSeconds = Math.min(routes.sizes.maxSeconds, routes.identifier?.maxSeconds ?? Infinity);
    const { targetSeconds = maxSeconds, batchSize } = routes.sizes;
    this.sizes = { maxSeconds, targetSeconds: Math.min(targetSeconds, maxSeconds), batchSize };
    this.splitter = routes.identifier && new LanguageSplitter(routes.identifier, routes.languages);
  }

  load(): Promise<unknown> {
    return this.routes.specialist();
  }

  async *read(passages: readonly Passage[]): AsyncGenerator<RecognizedPart> {
    const parts: Identified[] = [];
    for (const passage of passages) parts.push(...this.merged(await this.split(passage, passage.span)));
    for (const run of runsOf(parts, areReadTogether)) {
      const generalist = (await this.skipsSpecialist(run[0])) ? await this.routes.generalist?.() : undefined;
      this.isWithGeneralist = generalist !== undefined;
      if (generalist) {
        yield* generalist.readSpans(run);
        continue;
      }
      const recognized = await (await this.routes.specialist()).readParts(run);
      for (const [index, part] of recognized.entries()) yield* this.checked(part, run[index]);
    }
  }

  async draft(passage: Passage): Promise<RecognizedPart> {
    const { routes, language = this.splitter?.language } = this;
    const generalist = this.isWithGeneralist ? await routes.generalist?.() : undefined;
    return (generalist ?? (await routes.specialist())).draft(passage, language);
  }

  /** A span in parts of one language each. */
  private async split(passage: Passage, span: Span): Promise<Identified[]> {
    const { splitter, routes } = this;
    const part = { passage, span, language: this.language };
    if (!splitter) return [part];
    const { spans, identified } = await this.withIdentifier(async (encoder) => {
      const encoded = await encoder.encode(passage, span);
      return { ...(await splitter.split(encoder, encoded, passage, span)), identified: this.identified(part, encoded) };
    });
    if (spans.length === 1) {
      if (passage.secondsOfSureSpeechIn(span) > 0) splitter.follow(identified.foreignLanguage ?? identified.language);
      return [identified];
    }
    const parts: Identified[] = [];
    for (const { start, end, language } of spans) {
      // Only a change of language is worth a second look.
      const goesOn = language !== undefined && language === splitter.language && routes.languages.includes(language);
      const own = { start, end };
      parts.push(...(goesOn ? [{ passage, span: own, language }] : await this.split(passage, own)));
    }
    return parts;
  }

  /** Neighbours that turn out to share a language are read together, for their context. */
  private merged(parts: readonly Identified[]): Identified[] {
    const kindOf = (part: Identified): string | undefined => part.foreignLanguage ?? part.language;
    return runsOf(parts, (part, before) => kindOf(part) === kindOf(before)).map((run) => ({
      ...maxBy(run, ({ span }) => span.end - span.start),
      span: spanOf(run.map(({ span }) => span)),
    }));
  }

  /** The identifier often takes a strong accent for the speaker's own language, and the specialist can refute that. */
  private async skipsSpecialist(part: Identified): Promise<boolean> {
    if (!part.foreignLanguage) return false;
    return isSurelyForeign(part) || !(await this.routes.isSpecialistAtHand());
  }

  /** The specialist's result. What it got wrong for being in another language is read again, or else marked. */
  private async *checked(part: RecognizedPart, identified: Identified): AsyncGenerator<RecognizedPart> {
    const foreign: { span: Span; language?: string }[] = [];
    let { start } = part.span;
    const isAllForeign = identified.foreignLanguage && seemsForeign(part, part.span, identified.probability);
    for (const span of isAllForeign ? [part.span] : doubtfulSpans(part)) {
      const isWhole = span.start === part.span.start && span.end === part.span.end;
      const own = isWhole && identified.scores ? identified : await this.identifyAlone({ ...part, span });
      const floor = identified.foreignLanguage ? 0 : MIN_PROBABILITY_WITHIN_KNOWN;
      const isForeign = seemsForeign(part, span, Math.max(own.probability ?? 0.5, floor));
      const generalist = isForeign && own.foreignLanguage ? await this.routes.generalist?.() : undefined;
      // Within speech in one of its languages, the specialist turns a few words in another into the first.
      const isAnotherKnown = !isForeign && !isWhole && !own.foreignLanguage && own.language !== part.language;
      if (generalist || isAnotherKnown) {
        if (span.start > start) yield narrowed({ ...part, foreign }, { start, end: span.start });
        yield* generalist ? generalist.readSpans([own]) : await (await this.routes.specialist()).readParts([own]);
        start = span.end;
      } else if (isForeign) foreign.push({ span, language: own.foreignLanguage });
    }
    if (start < part.span.end) yield narrowed({ ...part, foreign }, { start, end: part.span.end });
  }

  private async identifyAlone({ passage, span, language }: Part): Promise<Identified> {
    const part = { passage, span, language };
    return this.routes.identifier
      ? this.withIdentifier(async (encoder) => this.identified(part, await encoder.encode(passage, span)))
      : part;
  }

  private withIdentifier<Result>(work: (encoder: PassageEncoder) => Promise<Result>): Promise<Result> {
    return this.queue.enqueue(async (preempt) => {
      using encoder = new PassageEncoder(this.routes.identifier as Recognizer, preempt);
      return await work(encoder);
    });
  }

  private identified({ passage, span }: Part, { languages, noSpeech = 0 }: EncodedPassage): Identified {
    const [scores, known] = [languages?.whole as LanguageScores, this.routes.languages];
    const language = this.splitter?.likeliestAmong(known, scores, passage.secondsOfSpeechIn(span));
    const others = [...scores].filter(([code]) => !known.includes(code));
    // An identifier that is held to the specialist's languages cannot speak for them.
    if (others.length === 0) return { passage, span, language, scores };
    const probability = Math.max(1 - sum(others.map(([, score]) => Math.exp(score))), 0);
    const isForeign = probability < FOREIGN.likely && noSpeech < MAX_NO_SPEECH;
    const foreignLanguage = isForeign ? maxBy(others, ([, score]) => score)[0] : undefined;
    return { passage, span, language, scores, probability, foreignLanguage };
  }
}
