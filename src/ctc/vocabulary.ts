import { checkInteger, checkOptions } from "../core/checks.js";
import { describe, invalidArgument, OssicleError } from "../core/errors.js";

/** Which tokens are not plain text. */
export interface VocabularyOptions {
  /**
   * The index of the CTC blank. The default is 0, unless that is a letter and `<pad>`, `[PAD]` or `<blank>` is
   * elsewhere.
   */
  blank?: number;
  /**
   * The token between words. The default is "|", or a space where that is a token, or SentencePiece's "▁" where tokens
   * start with that. Each such subword starts a word.
   */
  delimiter?: string;
  /** Tokens that are never written out. The default is those in brackets, such as `<unk>` and `[PAD]`. */
  special?: readonly string[];
}

export const WORD_START = "▁";
const PADDING = /^[<[](pad|blank)[>\]]$/i;
const BRACKETED = /^(<.+>|\[.+\])$/;

/**
 * The meaning of a CTC model's classes.
 *
 * @example
 * const vocabulary = Vocabulary.from(["<pad>", "|", "A", "B"], { blank: 0, delimiter: "|" });
 * vocabulary.decode(vocabulary.encode("AB BA")); // "AB BA"
 */
export class Vocabulary {
  /** What each label adds to a text: a space for the delimiter, also within a subword, and nothing for the blank and special tokens. */
  private readonly spellings: readonly string[];
  private readonly labels = new Map<string, number>();
  private readonly longestSpelling: number = 0;
  /** @internal */
  readonly hasSubwords: boolean;

  private constructor(
    readonly tokens: readonly string[],
    readonly blank: number,
    readonly delimiter: string,
    readonly special: readonly string[],
  ) {
    const unwritten = new Set(special);
    this.hasSubwords = delimiter === WORD_START && tokens.some(isFirstSubword);
    this.spellings = tokens.map((token, label) => {
      if (label === blank) return "";
      if (token === delimiter) return " ";
      if (unwritten.has(token)) return "";
      return this.hasSubwords ? token.replace(/^▁/, " ") : token;
    });
    for (const [label, spelling] of this.spellings.entries()) {
      if (spelling && !this.labels.has(spelling)) this.labels.set(spelling, label);
      this.longestSpelling = Math.max(this.longestSpelling, spelling.length);
    }
  }

  /**
   * From the tokens in label order, or from an object that maps each to its label, as `vocab.json` does.
   *
   * @example
   * Vocabulary.from({ "<pad>": 0, A: 1 }).tokens; // ["<pad>", "A"]
   */
  static from(
    tokens: readonly string[] | Readonly<Record<string, number>>,
    options: VocabularyOptions = {},
  ): Vocabulary {
    const list = Array.isArray(tokens) ? [...tokens] : inLabelOrder(tokens as Record<string, number>);
    if (list.length === 0 || !list.every((token) => typeof token === "string")) {
      throw invalidArgument("Vocabulary: the tokens", "strings, and at least one", tokens);
    }
    checkOptions("Vocabulary.from", options, ["blank", "delimiter", "special"]);
    const named = BRACKETED.test(list[0]) ? 0 : list.findIndex((token) => PADDING.test(token));
    const { blank = Math.max(named, 0), delimiter = delimiterOf(list) } = options;
    checkInteger("Vocabulary: the blank", blank, 0, list.length - 1);
    return new Vocabulary(list, blank, delimiter, options.special ?? list.filter((token) => BRACKETED.test(token)));
  }

  /**
   * The number of classes.
   *
   * @example
   * Vocabulary.from(["<pad>", "|", "A", "B"]).size; // 4
   */
  get size(): number {
    return this.tokens.length;
  }

  /**
   * The labels of a text, taking the longest token at each step, or for subwords by byte-pair encoding. White space
   * between words becomes one delimiter.
   *
   * @example
   * Vocabulary.from(["<pad>", "|", "A", "B"]).encode("A B"); // [2, 1, 3]
   */
  encode(text: string): number[] {
    return this.tokenise(text.trim().replaceAll(/\s+/g, " ")).map((token) => {
      if (typeof token === "number") return token;
      throw new OssicleError("INVALID_ARGUMENT", `encode: the vocabulary has no token for ${describe(token)}.`);
    });
  }

  /**
   * The labels of a text, and in their places the characters that have none.
   *
   * @internal
   */
  tokenise(text: string): (number | string)[] {
    if (!this.hasSubwords) return this.longestFirst(text);
    return (text.match(/\S+/g) ?? []).flatMap((word) => {
      const merged = this.byPairs([" ", ...word]).map((piece) => this.labels.get(piece));
      return merged.every((label) => label !== undefined) ? merged : this.longestFirst(` ${word}`);
    });
  }

  /** SentencePiece numbers its pieces in the order of their merges. */
  private byPairs(pieces: string[]): string[] {
    for (;;) {
      const ranks = pieces.slice(1).map((piece, index) => this.labels.get(pieces[index] + piece) ?? Infinity);
      const first = ranks.indexOf(Math.min(...ranks, Number.MAX_VALUE));
      if (first < 0) return pieces;
      pieces.splice(first, 2, pieces[first] + pieces[first + 1]);
    }
  }

  private longestFirst(text: string): (number | string)[] {
    const tokens: (number | string)[] = [];
    for (let start = 0; start < text.length; ) {
      let end = Math.min(start + this.longestSpelling, text.length);
      while (end > start && !this.labels.has(text.slice(start, end))) end--;
      const piece = text.slice(start, end) || [...text.slice(start, start + 2)][0];
      tokens.push(this.labels.get(piece) ?? piece);
      start += piece.length;
    }
    return tokens;
  }

  /**
   * The text of labels. Repeats are kept: merging them is a decoder's job, on frames.
   *
   * @example
   * Vocabulary.from(["<pad>", "|", "A", "B"]).decode([2, 2, 1, 3]); // "AA B"
   */
  decode(labels: Iterable<number>): string {
    return Array.from(labels, (label) => this.spell(label))
      .join("")
      .replaceAll(/ +/g, " ")
      .trim();
  }

  /**
   * How many letters some labels spell. Only subwords have several.
   *
   * @internal
   */
  letterCountOf(labels: readonly number[]): number {
    return this.hasSubwords ? this.decode(labels).replaceAll(" ", "").length : labels.length;
  }

  /**
   * What one label adds to a text: its token, a space, or nothing. A subword that starts a word adds both.
   *
   * @example
   * Vocabulary.from(["<pad>", "|", "A", "B"]).spell(1); // " "
   */
  spell(label: number): string {
    checkInteger("A label of this vocabulary", label, 0, this.size - 1);
    return this.spellings[label];
  }
}

const isFirstSubword = (token: string): boolean => token.length > 1 && token.startsWith(WORD_START);

function delimiterOf(tokens: readonly string[]): string {
  if (tokens.some(isFirstSubword)) return WORD_START;
  return tokens.includes(" ") && !tokens.includes("|") ? " " : "|";
}

/** Models put no delimiter between these, so each counts as a word. */
export const isIdeographic = (token: string): boolean =>
  token >= "\u2e80" && /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u.test(token);

export function checkVocabulary(vocabulary: Vocabulary): void {
  if (!(vocabulary instanceof Vocabulary))
    throw invalidArgument("The vocabulary", "made by Vocabulary.from", vocabulary);
}

function inLabelOrder(labels: Readonly<Record<string, number>>): string[] {
  const tokens: string[] = [];
  for (const [token, label] of Object.entries(labels ?? {})) {
    checkInteger(`Vocabulary: the label of ${describe(token)}`, label, 0, 2 ** 20);
    tokens[label] = token;
  }
  return Array.from(tokens, (token) => token ?? "");
}
