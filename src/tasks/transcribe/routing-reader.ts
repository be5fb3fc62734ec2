import { maxBy, runsOf, sum } from "../../core/arrays.js";
import type { LanguageScores, PassageSizes, Recognizer } from "../../models/capabilities.js";
import { type Span, spanOf } from "../../text/transcript.js";
import { doubtfulSpans, narrowed, seemsForeign } from "./foreign-speech.js";
import { LanguageSplitter } from "./language-splitter.js";
import type { Passage } from "./passage.js";
import { type Part, type PassageReader, type Reader, type RecognizedPart, withEncoded } from "./passage-reader.js";

/** Below these probabilities of the specialist's languages, speech is likely to be in another, and is sure to be. */
const FOREIGN = { likely: 0.3, sure: 0.02 };

/** The models of one recording. Each is loaded when it is first asked for. */
export interface Routes extends Omit<Reader, "read"> {
  /** Those that the specialist knows, and that may be spoken. */
  readonly languages: readonly string[];
  /** Absent if there is no choice of language, or no model that can tell it. */
  readonly identifier?: Recognizer;
  specialist(): Promise<PassageReader>;
  /** Whether the specialist can be asked for a second opinion without a download or a change of model. */
  isSpecialistAtHand(): Promise<boolean>;
  /** A model for any language, if one may be used. */
  generalist?(): Promise<PassageReader | undefined>;
}

/** What the identifier makes of some speech. */
interface Identified extends Part {
  /** That of the specialist's languages together, and the likeliest of the others. */
  readonly probability?: number;
  readonly otherLanguage?: string;
}

/**
 * Reads with a specialist: a model that knows only some languages, and cannot tell which it hears. Another model
 * identifies them. Speech in any other goes to a generalist, or else is marked as foreign.
 */
export class RoutingReader implements Reader {
  readonly model: string;
  readonly sizes: PassageSizes;
  readonly language: string | undefined;
  private readonly splitter: LanguageSplitter | undefined;

  constructor(
    private readonly routes: Routes,
    private readonly signal?: AbortSignal,
  ) {
    [this.model, this.sizes, this.language] = [routes.model, routes.sizes, routes.language];
    this.splitter = routes.identifier && new LanguageSplitter(routes.identifier, routes.languages);
  }

  async *read(passages: readonly Passage[]): AsyncGenerator<RecognizedPart> {
    const parts: Identified[] = [];
    for (const passage of passages) parts.push(...this.merged(await this.split(passage, passage.span)));
    for (const run of runsOf(parts, (part, before) => !this.isForeign(part) && !this.isForeign(before))) {
      const generalist = (await this.skipsSpecialist(run[0])) ? await this.routes.generalist?.() : undefined;
      if (generalist) {
        yield* await generalist.readParts(run);
        continue;
      }
      const recognized = await (await this.routes.specialist()).readParts(run);
      for (const [index, part] of recognized.entries()) yield* this.checked(part, run[index]);
    }
  }

  /** A span in parts of one language each. */
  private async split(passage: Passage, span: Span): Promise<Identified[]> {
    const { splitter, routes } = this;
    if (!splitter) return [{ passage, span, language: this.language }];
    const { spans, scores } = await withEncoded(
      routes.identifier as Recognizer,
      [{ passage, span }],
      this.signal,
      async ([encoded]) => ({
        ...(await splitter.split(encoded, passage, span)),
        scores: encoded.languages?.whole as LanguageScores,
      }),
    );
    if (spans.length > 1) {
      const parts: Identified[] = [];
      for (const each of spans) parts.push(...(await this.split(passage, each)));
      return parts;
    }
    const language = splitter.likeliestAmong(routes.languages, scores, passage.secondsOfSpeechIn(span));
    const part = { passage, span, language, ...this.summarised(scores) };
    if (passage.secondsOfSureSpeechIn(span) > 0) splitter.follow(this.isForeign(part) ? part.otherLanguage : language);
    return [part];
  }

  /** Neighbours that turn out to share a language are read together, for their context. */
  private merged(parts: readonly Identified[]): Identified[] {
    const kindOf = (part: Identified): string | undefined =>
      this.isForeign(part) ? part.otherLanguage : part.language;
    return runsOf(parts, (part, before) => kindOf(part) === kindOf(before)).map((run) => ({
      ...maxBy(run, ({ span }) => span.end - span.start),
      span: spanOf(run.map(({ span }) => span)),
    }));
  }

  /** The identifier often takes a strong accent for the speaker's own language, and the specialist can refute that. */
  private async skipsSpecialist(part: Identified): Promise<boolean> {
    if (!this.isForeign(part)) return false;
    return (part.probability as number) < FOREIGN.sure || !(await this.routes.isSpecialistAtHand());
  }

  /** The specialist's result, with what seems foreign read again by the generalist, or else marked. */
  private async *checked(part: RecognizedPart, identified: Identified): AsyncGenerator<RecognizedPart> {
    const foreign: { span: Span; language?: string }[] = [];
    let { start } = part.span;
    for (const span of doubtfulSpans(part)) {
      const isWhole = span.start === part.span.start && span.end === part.span.end;
      const own = isWhole ? identified : await this.identifyAlone({ ...part, span });
      if (!seemsForeign(part, span, own.probability)) continue;
      const generalist = this.isForeign(own) ? await this.routes.generalist?.() : undefined;
      if (!generalist) {
        foreign.push({ span, language: this.isForeign(own) ? own.otherLanguage : undefined });
        continue;
      }
      if (span.start > start) yield narrowed({ ...part, foreign }, { start, end: span.start });
      yield* await generalist.readParts([own]);
      start = span.end;
    }
    if (start < part.span.end) yield narrowed({ ...part, foreign }, { start, end: part.span.end });
  }

  private async identifyAlone({ passage, span, language }: Part): Promise<Identified> {
    const [part, { identifier }] = [{ passage, span, language }, this.routes];
    if (!identifier) return part;
    return await withEncoded(identifier, [part], this.signal, async ([{ languages }]) => ({
      ...part,
      ...this.summarised(languages?.whole as LanguageScores),
    }));
  }

  private summarised(scores: LanguageScores): Pick<Identified, "scores" | "probability" | "otherLanguage"> {
    const others = [...scores].filter(([code]) => !this.routes.languages.includes(code));
    if (others.length === 0) return {};
    const probability = Math.max(1 - sum(others.map(([, score]) => Math.exp(score))), 0);
    return { scores, probability, otherLanguage: maxBy(others, ([, score]) => score)[0] };
  }

  /** The identifier gives noise a language too, which must not cause a download. */
  private isForeign({ probability = 1, passage, span }: Identified): boolean {
    return probability < FOREIGN.likely && passage.secondsOfSureSpeechIn(span) > 0;
  }
}
