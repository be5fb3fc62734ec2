/** Shallow fusion: what a language model and hotwords add to a hypothesis's score, computed label by label. */
import type { Vocabulary } from "../vocabulary.js";
import { Hotwords, MAX_PENDING, type Match } from "./hotwords.js";
import { foldCase, LexiconNode } from "./lexicon.js";
import { type NgramModel, SENTENCE_END, UNKNOWN } from "./ngram.js";

export interface BiasSettings {
  readonly lm: NgramModel | undefined;
  readonly lmWeight: number;
  readonly wordBonus: number;
  /** In the vocabulary's letters. */
  readonly hotwords: readonly string[];
  readonly hotwordWeight: number;
}

/** A hypothesis's scorer state: all that the scores of its extensions depend on. */
export interface Context {
  /** The score of the words and phrases that are complete. */
  readonly completedScore: number;
  /** That plus a look-ahead for partial ones, so that a hypothesis is not pruned before it can earn its score. */
  readonly bias: number;
  /** The last words, and a number that is the same for histories that the language model cannot tell apart. */
  readonly history: readonly number[];
  readonly state: number;
  /** The letters since the last space: how many, and which words start with them. */
  readonly letterCount: number;
  readonly lexiconNode: LexiconNode | undefined;
  readonly match: Match;
  /** What that was at the start of this word. */
  readonly matchBefore: Match;
}

/** log10. An out-of-vocabulary word pays for each letter, or it would be cheaper to run many words into one. */
const PER_UNKNOWN_LETTER = -0.5;
/** log10. A closed-vocabulary model gives `<unk>` no probability at all, but speech has such words anyway. */
const MIN_FOR_UNKNOWN = -7;
/** The beam threshold, in log probability below the best. The heavier a bias, the more it can make up for. */
const MARGIN = { min: 4, perLmWeight: 6, perHotwordWeight: 8 };

/** It ends a word, as an apostrophe or a hyphen does not. */
const PUNCTUATION = / ?[.,:;?!¿¡]+/g;

const lettersOf = (spelling: string): string => foldCase(spelling).replaceAll(PUNCTUATION, " ");

const spellingsByVocabulary = new WeakMap<Vocabulary, readonly string[]>();

export class Bias {
  readonly initial: Context;
  readonly margin: number;
  /** What a label adds within a hotword. Others seldom add anything. */
  readonly usualGain: number;
  private readonly spellings: readonly string[];
  /** Without a delimiter, as in Chinese, each token is a word. */
  private readonly hasSpaces: boolean;
  private readonly lexicon: LexiconNode | undefined;
  /** From log10 to the search's scale. */
  private readonly scale: number;
  /** log10. The more words a model knows, the rarer is each one that it does not. */
  private readonly perUnknownWord: number;

  constructor(
    vocabulary: Vocabulary,
    private readonly settings: BiasSettings,
  ) {
    const { lm, lmWeight, hotwords, hotwordWeight } = settings;
    this.spellings =
      spellingsByVocabulary.get(vocabulary) ?? vocabulary.tokens.map((_, label) => lettersOf(vocabulary.spell(label)));
    spellingsByVocabulary.set(vocabulary, this.spellings);
    this.hasSpaces = this.spellings.some((letters) => letters.startsWith(" "));
    this.lexicon = lm && LexiconNode.of(lm);
    this.scale = lm ? lmWeight * Math.LN10 : 0;
    this.perUnknownWord = -Math.log10(lm?.words.size ?? 1);
    this.margin =
      MARGIN.min +
      (lm ? MARGIN.perLmWeight * lmWeight : 0) +
      (hotwords.length > 0 ? MARGIN.perHotwordWeight * hotwordWeight : 0);
    this.usualGain = hotwords.length > 0 ? hotwordWeight * (vocabulary.hasSubwords ? MAX_PENDING : 1) : 0;
    const { initial } = new Hotwords(hotwords.map(lettersOf), this.hasSpaces ? " " : "");
    this.initial = this.betweenWords(0, lm?.initialHistory() ?? [], initial);
  }

  after(context: Context, label: number): Context {
    const letters = this.spellings[label];
    return letters.startsWith(" ")
      ? this.afterLetters(this.afterWord(context), letters.slice(1))
      : this.afterLetters(context, letters);
  }

  private afterLetters(context: Context, letters: string): Context {
    if (letters === "") return context;
    const { history, state, matchBefore } = context;
    const letterCount = context.letterCount + letters.length;
    const lexiconNode = context.lexiconNode?.followedBy(letters);
    const match = context.match.followedBy(letters);
    const completedScore = context.completedScore + this.settings.hotwordWeight * match.completed;
    const lookAhead =
      this.settings.hotwordWeight * match.pending +
      (lexiconNode ? 0 : this.scale * this.unknownPenalty(letterCount, match));
    const next = {
      completedScore,
      bias: completedScore + lookAhead,
      history,
      state,
      letterCount,
      lexiconNode,
      match,
      matchBefore,
    };
    return this.hasSpaces ? next : this.afterWord(next);
  }

  /** The whole bias of a text that ends here. */
  total(context: Context): number {
    const { completedScore, history } = this.afterWord(context);
    const { lm } = this.settings;
    return (
      completedScore +
      (lm?.words.has(SENTENCE_END) ? this.scale * lm.logProbability(history, lm.idOf(SENTENCE_END)) : 0)
    );
  }

  private afterWord(context: Context): Context {
    const { history, letterCount, lexiconNode } = context;
    const { lm, wordBonus, hotwordWeight } = this.settings;
    if (letterCount === 0) return context;
    const match = this.hasSpaces ? context.match.followedBy(" ") : context.match;
    // A hotword earns nothing straight after itself, or one that fits a pause would fill it.
    const earns = this.hasSpaces && match !== context.matchBefore;
    const completedScore = context.completedScore + (earns ? hotwordWeight * match.completed : 0);
    if (!lm) return this.betweenWords(completedScore, history, match);
    const word = lexiconNode?.word ?? lm.idOf(UNKNOWN);
    const listed = lm.logProbability(history, word);
    const logProbability =
      lexiconNode?.word === undefined
        ? Math.max(listed, MIN_FOR_UNKNOWN) + this.unknownPenalty(letterCount, match)
        : listed;
    return this.betweenWords(completedScore + this.scale * logProbability + wordBonus, lm.after(history, word), match);
  }

  private betweenWords(completedScore: number, history: readonly number[], match: Match): Context {
    const { lm, hotwordWeight } = this.settings;
    const [bias, state] = [completedScore + hotwordWeight * match.pending, lm?.stateOf(history) ?? 0];
    return {
      completedScore,
      bias,
      history,
      state,
      letterCount: 0,
      lexiconNode: this.lexicon,
      match,
      matchBefore: match,
    };
  }

  /** The log10 penalty of an out-of-vocabulary word. A hotword has none. */
  private unknownPenalty(letterCount: number, match: Match): number {
    return match.isWithin ? 0 : this.perUnknownWord + PER_UNKNOWN_LETTER * letterCount;
  }
}
