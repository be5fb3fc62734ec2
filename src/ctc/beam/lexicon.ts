import { partitionPoint } from "../../core/arrays.js";
import type { NgramModel } from "./ngram.js";

/** Case is ignored, since models of speech and of text seldom agree on it. Upper case first makes ß equal SS. */
export const foldCase = (text: string): string =>
  text.toUpperCase().toLowerCase().replaceAll("ς", "σ").replaceAll("’", "'").normalize("NFD");

interface Entry {
  readonly spelling: string;
  readonly word: number;
}

const roots = new WeakMap<NgramModel, LexiconNode>();

/** A node of the prefix trie of a language model's words. It is built on demand, as ranges of the sorted words. */
export class LexiconNode {
  /** The word that ends here, if any. Of several that differ only in case, the likeliest. */
  readonly word: number | undefined;
  private readonly children = new Map<string, LexiconNode | undefined>();

  private constructor(
    private readonly spelling: string,
    /** All the model's words in order. Those from `first` up to `end` start with `spelling`. */
    private readonly entries: readonly Entry[],
    private readonly first: number,
    private readonly end: number,
  ) {
    this.word = entries[first].spelling === spelling ? entries[first].word : undefined;
  }

  static of(model: NgramModel): LexiconNode {
    const known = roots.get(model);
    if (known) return known;
    const { logProbabilities } = model.data.table;
    const entries = Array.from(model.words, ([text, word]) => ({ spelling: foldCase(text), word })).sort((a, b) =>
      a.spelling === b.spelling
        ? logProbabilities[b.word] - logProbabilities[a.word]
        : a.spelling < b.spelling
          ? -1
          : 1,
    );
    const root = new LexiconNode("", entries, 0, entries.length);
    roots.set(model, root);
    return root;
  }

  /** `undefined` if no word continues with these letters. */
  followedBy(letters: string): LexiconNode | undefined {
    const known = this.children.get(letters);
    if (known || this.children.has(letters)) return known;
    const { entries } = this;
    const spelling = this.spelling + letters;
    const [first, end] = [spelling, `${spelling}\uffff`].map(
      (limit) =>
        this.first + partitionPoint(this.end - this.first, (index) => entries[this.first + index].spelling < limit),
    );
    const child = first < end ? new LexiconNode(spelling, entries, first, end) : undefined;
    this.children.set(letters, child);
    return child;
  }
}
