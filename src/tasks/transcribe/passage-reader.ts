import { runsOf } from "../../core/arrays.js";
import { throwIfCancelled } from "../../core/task-context.js";
import { enqueue } from "../../engine/scheduler.js";
import type { EncodedPassage, LanguageScores, Recognizer } from "../../models/capabilities.js";
import { type SpacedWord, type Span, shifted, spanOf } from "../../text/transcript.js";
import { withoutHallucinations } from "./check.js";
import { isUnclear, likeliestLanguages, type Observation } from "./languages.js";
import type { Passage } from "./passage.js";
import { partsToRetry, withRetried } from "./retry.js";
import { groupWords } from "./segments.js";

/** The encoder mixes the scores of adjacent languages. Where they are unclear, parts this long are encoded apart. */
const MIN_PART_SECONDS = 3;
const SHORT_PAUSE_SECONDS = 0.6;

/** A part of a passage that is in one language. */
interface Part {
  readonly passage: Passage;
  readonly span: Span;
  readonly language: string | undefined;
}

export interface RecognizedPart extends Part {
  readonly words: readonly SpacedWord[];
}

/** Runs a recogniser on a recording's passages, one language at a time, and checks the words against the VAD. */
export class PassageReader {
  /** The language of the latest words. */
  private language: string | undefined;
  private hasChangedLanguage = false;

  constructor(
    private readonly recognizer: Recognizer,
    private readonly signal?: AbortSignal,
  ) {}

  async *read(passage: Passage, span = passage.span): AsyncGenerator<RecognizedPart> {
    const found = await this.withEncoded(passage, span, async (encoded) => {
      const { language, spans } = await this.identifyLanguages(encoded, passage, span);
      return spans.length > 1 ? spans : this.decode(encoded, { passage, span, language }, false);
    });
    if (Array.isArray(found)) {
      for (const each of found) yield* this.read(passage, each);
      return;
    }
    const words = await this.retryGaps(found, 0);
    if (words.length > 0) {
      this.hasChangedLanguage ||= this.language !== undefined && this.language !== found.language;
      this.language = found.language;
    }
    yield { ...found, words };
  }

  /** A span's language, and its runs of utterances in one language. */
  private async identifyLanguages(
    { languages }: EncodedPassage,
    passage: Passage,
    span: Span,
  ): Promise<{ language?: string; spans: Span[] }> {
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
    const runs = runsOf([...utterances.keys()], (index, before) => spoken[index] === spoken[before]);
    const spans = runs.map((run) => spanOf(run.map((index) => utterances[index])));
    if (spans.length > 1) return { language, spans };
    const unclear = utterances.filter((_, index) => isUnclear(parts[index], language));
    const isMixed = isUnclear(whole, language) || !(await this.areIn(language, passage, unclear));
    return { language, spans: isMixed ? passage.dividedAtPause(span, MIN_PART_SECONDS) : spans };
  }

  /**
   * Whether unclear utterances can be shown to be in `language`. In a recording that has kept to it, one such is mostly
   * a false alarm, and encoding it alone costs less than dividing its passage.
   */
  private async areIn(language: string, passage: Passage, utterances: readonly Span[]): Promise<boolean> {
    if (utterances.length === 0) return true;
    if (utterances.length > 1 || language !== this.language || this.hasChangedLanguage) return false;
    const [span] = utterances;
    using alone = await this.recognizer.encode(passage.samplesOf(span), []);
    const scores = alone.languages?.whole as LanguageScores;
    return !isUnclear({ scores, seconds: passage.secondsOfSpeechIn(span) }, language);
  }

  private async decode(encoded: EncodedPassage, part: Part, isRetry: boolean): Promise<RecognizedPart> {
    const [{ recognizer }, { passage, span, language }] = [this, part];
    const isLikelyNoSpeech = passage.secondsOfSureSpeechIn(span) === 0;
    const placed = (await recognizer.decode([{ encoded, language, isLikelyNoSpeech }]))[0].map((word) =>
      shifted(word, span.start),
    );
    const evidence = { noSpeech: encoded.noSpeech ?? 0, hallucinationScore: recognizer.hallucinationScore, isRetry };
    return { ...part, words: withoutHallucinations(groupWords(placed, recognizer, language), passage, evidence) };
  }

  /** The words, after speech that got none has been recognised again by itself. */
  private async retryGaps(recognized: RecognizedPart, retries: number): Promise<readonly SpacedWord[]> {
    const { passage, language } = recognized;
    let { words } = recognized;
    for (const spans of partsToRetry(words, passage, recognized.span, retries)) {
      const retried: SpacedWord[] = [];
      for (const span of spans) {
        const decode = (encoded: EncodedPassage): Promise<RecognizedPart> =>
          this.decode(encoded, { passage, span, language }, true);
        retried.push(...(await this.retryGaps(await this.withEncoded(passage, span, decode), retries + 1)));
      }
      words = withRetried(words, retried, passage, spanOf(spans));
    }
    return words;
  }

  /** One item of the engine's queue, so that only one task at a time holds encoder outputs. */
  private withEncoded<Result>(
    passage: Passage,
    span: Span,
    work: (encoded: EncodedPassage) => Promise<Result>,
  ): Promise<Result> {
    return enqueue(async () => {
      throwIfCancelled(this.signal);
      const utterances = passage.utterancesIn(span).map((utterance) => shifted(utterance, -span.start));
      using encoded = await this.recognizer.encode(passage.samplesOf(span), utterances);
      return await work(encoded);
    });
  }
}
