import { maxBy, runsOf } from "../../core/arrays.js";
import type { EncodedPassage, LanguageScores, Recognizer } from "../../models/capabilities.js";
import { type Span, spanOf } from "../../text/transcript.js";
import type { PassageEncoder } from "./batcher.js";
import { among, isUnclear, likeliestLanguages, type Observation } from "./languages.js";
import type { Passage } from "./passage.js";

/** The encoder mixes the scores of adjacent languages. Where they are unclear, parts this long are encoded apart. */
const MIN_PART_SECONDS = 3;
const SHORT_PAUSE_SECONDS = 0.6;

/** The language is absent where a span was divided only to look closer. */
export interface LanguageRun extends Span {
  readonly language?: string;
}

const joined = (parts: readonly LanguageRun[]): LanguageRun[] =>
  runsOf(parts, (part, before) => part.language === before.language).map((run) => ({
    ...spanOf(run),
    language: run[0].language,
  }));

/** Follows the language through a recording, by the scores of a recogniser that identifies languages. */
export class LanguageSplitter {
  /** The language of the latest sure speech. */
  language: string | undefined;
  private hasChangedLanguage = false;

  /** With `rivals`, only doubt between those languages makes it look closer. */
  constructor(
    private readonly recognizer: Recognizer,
    private readonly rivals?: readonly string[],
  ) {}

  /** A span's language, and its runs of utterances in one language. */
  async split(
    encoder: PassageEncoder,
    { languages }: EncodedPassage,
    passage: Passage,
    span: Span,
  ): Promise<{ language?: string; spans: LanguageRun[] }> {
    if (!languages) return { language: this.recognizer.language, spans: [span] };
    const utterances = passage.utterancesIn(span);
    const observe = (each: Span, scores: LanguageScores): Observation => ({
      scores,
      seconds: passage.secondsOfSpeechIn(each),
      isContinuous: passage.pauses.some(
        ({ start, end, middle }) => middle === each.start && end - start < SHORT_PAUSE_SECONDS,
      ),
    });
    const [whole, parts] = [
      observe(span, languages.whole),
      utterances.map((each, index) => observe(each, languages.utterances[index])),
    ];
    const [[language], spoken] = [[whole], parts].map((observations) =>
      likeliestLanguages(observations, this.language),
    );
    const spans = await this.confirmedRuns(encoder, passage, utterances, spoken);
    if (spans.length > 1) return { language, spans };
    const unclear = utterances.filter((_, index) => this.isUnclear(parts[index], language));
    const isMixed = this.isUnclear(whole, language) || !(await this.areIn(encoder, language, passage, unclear));
    return { language, spans: isMixed ? passage.dividedAtPause(span, MIN_PART_SECONDS) : spans };
  }

  /** The likeliest of some languages for speech that has these scores. */
  likeliestAmong(codes: readonly string[], scores: LanguageScores, seconds: number): string {
    return likeliestLanguages([{ scores: among(scores, codes), seconds }], this.language)[0];
  }

  /** Notes that sure speech was in a language. */
  follow(language: string | undefined): void {
    this.hasChangedLanguage ||= this.language !== undefined && this.language !== language;
    this.language = language;
  }

  /**
   * The runs of utterances in one language. Scores within a passage can be far off, so a short run amid another language
   * counts only if it gets the same language by itself.
   */
  private async confirmedRuns(
    encoder: PassageEncoder,
    passage: Passage,
    utterances: readonly Span[],
    spoken: readonly string[],
  ): Promise<LanguageRun[]> {
    const runs = joined(utterances.map((span, index) => ({ ...span, language: spoken[index] })));
    for (const [index, run] of runs.entries()) {
      const around = runs[index - 1]?.language;
      if (!around || around !== runs[index + 1]?.language || passage.secondsOfSpeechIn(run) >= MIN_PART_SECONDS)
        continue;
      const [alone] = maxBy(await scoresAlone(encoder, passage, run), ([, score]) => score);
      if (alone !== run.language) runs[index] = { ...run, language: around };
    }
    return joined(runs);
  }

  /**
   * Whether unclear utterances can be shown to be in `language`. In a recording that has kept to it, one such is mostly
   * a false alarm, and encoding it alone costs less than dividing its passage.
   */
  private async areIn(
    encoder: PassageEncoder,
    language: string,
    passage: Passage,
    utterances: readonly Span[],
  ): Promise<boolean> {
    if (utterances.length === 0) return true;
    if (utterances.length > 1 || language !== this.language || this.hasChangedLanguage) return false;
    const [span] = utterances;
    const scores = await scoresAlone(encoder, passage, span);
    return !this.isUnclear({ scores, seconds: passage.secondsOfSpeechIn(span) }, language);
  }

  private isUnclear({ scores, seconds }: Observation, language: string): boolean {
    const { rivals } = this;
    return isUnclear({ scores: rivals ? among(scores, [language, ...rivals]) : scores, seconds }, language);
  }
}

async function scoresAlone(encoder: PassageEncoder, passage: Passage, span: Span): Promise<LanguageScores> {
  const alone = await encoder.encode(passage, span, []);
  encoder.release(alone);
  return alone.languages?.whole as LanguageScores;
}
