import { checkOptions } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { ABSENT, findEntry, type NgramTable } from "./ngram-table.js";

export const [UNKNOWN, SENTENCE_START, SENTENCE_END] = ["<unk>", "<s>", "</s>"];

/** A model as it is sent to the engine. */
export interface NgramData {
  /** Tells the engine whether it has seen this model before. */
  readonly id: string;
  readonly order: number;
  readonly size: number;
  /** In order of id, one a line. `UNKNOWN` is among them. */
  readonly words: string;
  readonly table: NgramTable;
}

/**
 * A back-off language model over words. It is made by `loadNgram`.
 *
 * @example
 * (await loadNgram("words.arpa")).order; // 2
 */
export class NgramModel {
  /** The length of its longest n-grams. */
  readonly order: number;
  /** How many n-grams it has. */
  readonly size: number;
  private ids: Map<string, number> | undefined;

  /** @internal */
  constructor(/** @internal */ readonly data: NgramData) {
    this.order = data.order;
    this.size = data.size;
  }

  /**
   * The log10 probability of each word after those before it, as KenLM gives it. Words must have the model's case, and
   * one that it lacks counts as `<unk>`. Unless `start` is false they open a sentence, and `end` adds the score of its
   * end.
   *
   * @example
   * (await loadNgram("words.arpa")).score(["the", "bones"]); // [-0.3, -0.2]
   */
  score(words: readonly string[], options: { start?: boolean; end?: boolean } = {}): number[] {
    checkOptions("score", options, ["start", "end"]);
    if (!Array.isArray(words)) throw invalidArgument("score: the words", "an array of strings", words);
    let history = options.start === false ? [] : this.initialHistory();
    return [...words, ...(options.end ? [SENTENCE_END] : [])].map((text) => {
      const [word, before] = [this.idOf(text), history];
      history = this.after(history, word);
      return this.logProbability(before, word);
    });
  }

  /** @internal */
  get words(): ReadonlyMap<string, number> {
    this.ids ??= new Map(this.data.words.split("\n").map((word, id) => [word, id]));
    return this.ids;
  }

  /** @internal */
  idOf(word: string): number {
    return this.words.get(word) ?? (this.words.get(UNKNOWN) as number);
  }

  /**
   * A history holds the latest word first.
   *
   * @internal
   */
  initialHistory(): readonly number[] {
    return this.words.has(SENTENCE_START) ? this.after([], this.idOf(SENTENCE_START)) : [];
  }

  /** @internal */
  after(history: readonly number[], word: number): readonly number[] {
    return [word, ...history].slice(0, this.order - 1);
  }

  /**
   * The LM state: the entry of the longest n-gram that a history ends in. Older words cannot matter any more.
   *
   * @internal
   */
  stateOf(history: readonly number[]): number {
    let state = history[0] ?? ABSENT;
    for (let length = 1; length < history.length; length++) {
      const longer = findEntry(this.data.table, history[length], state);
      if (longer === ABSENT) break;
      state = longer;
    }
    return state;
  }

  /**
   * ARPA back-off: the score of the longest listed n-gram, plus the back-off weight of each longer history.
   *
   * @internal
   */
  logProbability(history: readonly number[], word: number): number {
    const { table } = this.data;
    let [total, matched] = [table.logProbabilities[word], 0];
    for (let length = 1, entry = word; length <= history.length; length++) {
      entry = findEntry(table, history[length - 1], entry);
      if (entry === ABSENT) break;
      if (!Number.isNaN(table.logProbabilities[entry])) [total, matched] = [table.logProbabilities[entry], length];
    }
    for (let length = 1, entry = history[0]; length <= history.length; length++) {
      if (length > matched) total += table.backoffs[entry] ?? 0;
      entry = length < history.length ? findEntry(table, history[length], entry) : ABSENT;
      if (entry === ABSENT) break;
    }
    return total;
  }
}
