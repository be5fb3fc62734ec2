import { countBefore } from "../../core/arrays.js";
import type { NgramModel } from "./ngram.js";

/** Case is ignored, since models of speech and of text seldom agree on it. Upper case first makes ß equal SS. */
export const folded = (text: string): string =>
  text.toUpperCase().toLowerCase().replaceAll("ς", "σ").replaceAll("’", "'").normalize("NFD");

interface Entry {
  readonly spelling: string;
  readonly word: number;
}

const roots = new WeakMap<NgramModel, WordStart>();

/**
 * Some first letters, and the words of a language model that start with them. It is a trie that grows as it is used.
 */
export class WordStart {
  /** The word that they spell, if any. Of several that differ only in case, the likeliest. */
  readonly word: number | undefined;
  private readonly children = new Map<string, WordStart | undefined>();

  private constructor(
    private readonly spelling: string,
    /** All the model's words in order, of which those from `first` up to `end` start so. */
    private readonly entries: readonly Entry[],
    private readonly first: number,
    private readonly end: number,
  ) {
    this.word = entries[first].spelling === spelling ? entries[first].word : undefined;
  }

  static of(model: NgramModel): WordStart {
    const known = roots.get(model);
    if (known) return known;
    const { logProbabilities } = model.data.table;
    const entries = Array.from(model.words, ([text, word]) => ({ spelling: folded(text), word })).sort((a, b) =>
      a.spelling === b.spelling
        ? logProbabilities[b.word] - logProbabilities[a.word]
        : a.spelling < b.spelling
          ? -1
          : 1,
    );
    const root = new WordStart("", entries, 0, entries.length);
    roots.set(model, root);
    return root;
  }

  /** `undefined` if no word goes on so. */
  followedBy(letters: string): WordStart | undefined {
    const known = this.children.get(letters);
    if (known || this.children.has(letters)) return known;
    const { entries } = this;
    const spelling = this.spelling + letters;
    const [first, end] = [spelling, `${spelling}\uffff`].map(
      (limit) =>
        this.first + countBefore(this.end - this.first, (index) => entries[this.first + index].spelling < limit),
    );
    const child = first < end ? new WordStart(spelling, entries, first, end) : undefined;
    this.children.set(letters, child);
    return child;
  }
}
