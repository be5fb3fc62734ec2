/** Text normalisation: from a transcript as people write it to the characters that a model should give for it. */
import { toAscii } from "#host/core/ascii";
import type { Vocabulary } from "./vocabulary.js";

/** Signs that Unicode counts as punctuation, but that are read aloud. Dropping one would leave speech without text. */
const SPOKEN_SIGNS = /[%‰&@#§]/u;
const APOSTROPHES = ["'", "’", "ʼ", "´", "`"];
/** Part of a word's spelling in English, Catalan, Hebrew, Tibetan, Persian and the Indic scripts. */
const WORD_MARKS = "'·׳״་\u200c\u200d";
/** Punctuation, controls and what cannot be seen. */
const MARK = /[\p{P}\p{Cc}\p{Cf}\p{VS}|ʼ´`]/gu;
const BETWEEN_LETTERS = /(?<=[\p{L}\p{M}\p{N}]).(?=[\p{L}\p{M}\p{N}])/uy;

/** Without a vocabulary, it spells for one that is yet to be made: in lower case, with the marks within words. */
export class Speller {
  private readonly known: ReadonlySet<string>;
  private readonly letterCase: "upper" | "lower" | "both";

  /** `language` settles the case of letters such as the Turkish ı. */
  constructor(
    vocabulary: Vocabulary | undefined,
    private readonly language = "und",
  ) {
    const characters = vocabulary?.tokens.map((_, label) => vocabulary.spell(label)).join("") ?? WORD_MARKS;
    const [upper, lower] = [/\p{Lu}/gu, /\p{Ll}/gu].map((pattern) => characters.match(pattern)?.length ?? 0);
    this.known = new Set(characters);
    // A few letters of the other case, such as ß among capitals, do not make a model that writes both.
    this.letterCase = lower >= 2 * upper ? "lower" : upper >= 2 * lower ? "upper" : "both";
  }

  /**
   * In NFC and the vocabulary's case, with single spaces. Punctuation stays only within a word, if it can be written.
   */
  spell(text: string): string {
    const cased = this.cased(text);
    const bare = cased.replaceAll(MARK, (mark, index: number) => {
      BETWEEN_LETTERS.lastIndex = index;
      return this.replacement(mark, BETWEEN_LETTERS.test(cased));
    });
    return bare.normalize("NFC").replaceAll(/\s+/gu, " ").trim();
  }

  /** Replaces each letter that the vocabulary lacks by a plainer form, where it has one: "é" may become "e". */
  withSubstitutes(text: string): string {
    if (this.canWrite(text)) return text;
    const substitutes = Array.from(text.normalize("NFC"), (character) => {
      const decomposed = character.normalize("NFKD");
      const forms = [character, decomposed, decomposed.replaceAll(/\p{M}/gu, ""), character.toLowerCase()];
      if (/\p{Script=Latin}/u.test(character)) forms.push(toAscii(character));
      return forms.find((form) => this.canWrite(form)) ?? character;
    });
    return substitutes.join("");
  }

  canWrite(text: string): boolean {
    return this.unknownIn(this.spell(text).replaceAll(" ", "")).length === 0;
  }

  /** The characters that the vocabulary cannot write. */
  unknownIn(characters: Iterable<string>): string[] {
    return [...characters].filter((character) => !this.known.has(character));
  }

  private replacement(mark: string, isWithinWord: boolean): string {
    const { known } = this;
    if (SPOKEN_SIGNS.test(mark) || ((isWithinWord || /\p{L}/u.test(mark)) && known.has(mark))) return mark;
    if (isWithinWord && APOSTROPHES.includes(mark)) return APOSTROPHES.find((each) => known.has(each)) ?? "";
    return /(?!\u200b)[\p{Cf}\p{VS}]/u.test(mark) ? "" : " ";
  }

  private cased(text: string): string {
    if (this.letterCase === "both") return text;
    return this.letterCase === "upper" ? text.toLocaleUpperCase(this.language) : text.toLocaleLowerCase(this.language);
  }
}
