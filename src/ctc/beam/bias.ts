/** What a language model and hotwords add to the score of a text, worked out label by label. */
import type { Vocabulary } from "../vocabulary.js";
import { Hotwords, type Match } from "./hotwords.js";
import { folded, WordStart } from "./lexicon.js";
import { type NgramModel, SENTENCE_END, UNKNOWN } from "./ngram.js";

export interface BiasSettings {
  readonly lm: NgramModel | undefined;
  readonly lmWeight: number;
  readonly wordBonus: number;
  /** In the vocabulary's letters. */
  readonly hotwords: readonly string[];
  readonly hotwordWeight: number;
}

/** All that the scores of what follows a text depend on. */
export interface Context {
  /** For the words and phrases that are complete. */
  readonly settled: number;
  /** That, with an advance on those that are under way, so that a text is not dropped before it can earn its score. */
  readonly bias: number;
  /** The last words, and a number that is the same for histories that the language model cannot tell apart. */
  readonly history: readonly number[];
  readonly state: number;
  /** The letters since the last space: how many, and which words start with them. */
  readonly letterCount: number;
  readonly wordStart: WordStart | undefined;
  readonly match: Match;
}

/** log10. A word that the model lacks must also be spelt, or it would be cheaper to run many words into one. */
const PER_UNKNOWN_LETTER = -0.5;
/** log10. A model of a closed vocabulary gives `<unk>` no chance at all, but speech has such words anyway. */
const MIN_FOR_UNKNOWN = -7;
/** How far behind the best a text may fall, in log probability. The heavier a bias, the more it can make up for. */
const MARGIN = { min: 4, perLmWeight: 6, perHotwordWeight: 8 };

const spellingsByVocabulary = new WeakMap<Vocabulary, readonly string[]>();

export class Bias {
  readonly opening: Context;
  readonly margin: number;
  /** What a label adds within a hotword. Others seldom add anything. */
  readonly usualGain: number;
  private readonly spellings: readonly string[];
  /** Without a delimiter, as in Chinese, each token is a word. */
  private readonly hasSpaces: boolean;
  private readonly lexicon: WordStart | undefined;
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
      spellingsByVocabulary.get(vocabulary) ?? vocabulary.tokens.map((_, label) => folded(vocabulary.spell(label)));
    spellingsByVocabulary.set(vocabulary, this.spellings);
    this.hasSpaces = this.spellings.includes(" ");
    this.lexicon = lm && WordStart.of(lm);
    this.scale = lm ? lmWeight * Math.LN10 : 0;
    this.perUnknownWord = -Math.log10(lm?.words.size ?? 1);
    this.margin =
      MARGIN.min +
      (lm ? MARGIN.perLmWeight * lmWeight : 0) +
      (hotwords.length > 0 ? MARGIN.perHotwordWeight * hotwordWeight : 0);
    this.usualGain = hotwords.length > 0 ? hotwordWeight : 0;
    const { opening } = new Hotwords(hotwords.map(folded), this.hasSpaces ? " " : "");
    this.opening = this.betweenWords(0, lm?.opening() ?? [], opening);
  }

  after(context: Context, label: number): Context {
    const letters = this.spellings[label];
    if (letters === "") return context;
    if (letters === " ") return this.afterWord(context);
    const { history, state } = context;
    const letterCount = context.letterCount + letters.length;
    const wordStart = context.wordStart?.followedBy(letters);
    const match = context.match.followedBy(letters);
    const settled = context.settled + this.settings.hotwordWeight * match.completed;
    const advance =
      this.settings.hotwordWeight * match.pending +
      (wordStart ? 0 : this.scale * this.spellingCost(letterCount, match));
    const next = { settled, bias: settled + advance, history, state, letterCount, wordStart, match };
    return this.hasSpaces ? next : this.afterWord(next);
  }

  /** The whole bias of a text that ends here. */
  total(context: Context): number {
    const { settled, history } = this.afterWord(context);
    const { lm } = this.settings;
    return (
      settled + (lm?.words.has(SENTENCE_END) ? this.scale * lm.logProbability(history, lm.numberOf(SENTENCE_END)) : 0)
    );
  }

  private afterWord(context: Context): Context {
    const { history, letterCount, wordStart } = context;
    const { lm, wordBonus, hotwordWeight } = this.settings;
    if (letterCount === 0) return context;
    const match = this.hasSpaces ? context.match.followedBy(" ") : context.match;
    const settled = context.settled + (this.hasSpaces ? hotwordWeight * match.completed : 0);
    if (!lm) return this.betweenWords(settled, history, match);
    const word = wordStart?.word ?? lm.numberOf(UNKNOWN);
    const listed = lm.logProbability(history, word);
    const logProbability =
      wordStart?.word === undefined
        ? Math.max(listed, MIN_FOR_UNKNOWN) + this.spellingCost(letterCount, match)
        : listed;
    return this.betweenWords(settled + this.scale * logProbability + wordBonus, lm.after(history, word), match);
  }

  private betweenWords(settled: number, history: readonly number[], match: Match): Context {
    const { lm, hotwordWeight } = this.settings;
    const [bias, state] = [settled + hotwordWeight * match.pending, lm?.stateOf(history) ?? 0];
    return { settled, bias, history, state, letterCount: 0, wordStart: this.lexicon, match };
  }

  /** What it costs, in log10, to say which unknown word is meant. A hotword's spelling is given. */
  private spellingCost(letterCount: number, match: Match): number {
    return match.isWithin ? 0 : this.perUnknownWord + PER_UNKNOWN_LETTER * letterCount;
  }
}
