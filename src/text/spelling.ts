/** From a transcript as people write it to the characters that a model should give for it. */

import type { Vocabulary } from "../ctc/vocabulary.js";

/** Signs that Unicode counts as punctuation, but that are read aloud. Dropping one would leave speech without text. */
const SPOKEN_SIGNS = /[%‰&@#§]/u;
const INNER_APOSTROPHE = /(?<=[\p{L}\p{M}\p{N}])['’ʼ](?=[\p{L}\p{N}])/gu;

/** Without a vocabulary, it spells for one that is yet to be made: in lower case, with apostrophes. */
export class Speller {
  private readonly known: ReadonlySet<string>;
  private readonly letterCase: "upper" | "lower" | "both";

  /** `language` settles the case of letters such as the Turkish ı. */
  constructor(
    vocabulary: Vocabulary | undefined,
    private readonly language = "und",
  ) {
    const characters = vocabulary?.tokens.map((_, label) => vocabulary.spell(label)).join("") ?? "'";
    const [upper, lower] = [/\p{Lu}/gu, /\p{Ll}/gu].map((pattern) => characters.match(pattern)?.length ?? 0);
    this.known = new Set(characters);
    // A few letters of the other case, such as ß among capitals, do not make a model that writes both.
    this.letterCase = lower >= 2 * upper ? "lower" : upper >= 2 * lower ? "upper" : "both";
  }

  /** In NFC and the vocabulary's case, without punctuation, and with single spaces. */
  spell(text: string): string {
    const { known } = this;
    return this.cased(text)
      .replaceAll(/\p{Cf}/gu, (invisible) => (known.has(invisible) ? invisible : invisible === "\u200b" ? " " : ""))
      .normalize("NFC")
      .split(INNER_APOSTROPHE)
      .map((part) => part.replaceAll(/[\p{P}\p{Cc}|]/gu, (mark) => (SPOKEN_SIGNS.test(mark) ? mark : " ")))
      .join(known.has("'") ? "'" : "")
      .replaceAll(/\s+/gu, " ")
      .trim();
  }

  /** The characters that the vocabulary cannot write. */
  unknownIn(characters: Iterable<string>): string[] {
    return [...characters].filter((character) => !this.known.has(character));
  }

  private cased(text: string): string {
    if (this.letterCase === "both") return text;
    return this.letterCase === "upper" ? text.toLocaleUpperCase(this.language) : text.toLocaleLowerCase(this.language);
  }
}
