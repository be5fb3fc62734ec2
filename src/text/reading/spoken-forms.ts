/** Text normalisation: from a written word to its candidate spoken forms. */
import { toAscii } from "#host/core/ascii";
import { ABBREVIATIONS, plural, romanValue, SHORT_FORMS, SYMBOLS } from "./english.js";
import { NumberReader } from "./numbers.js";

/** A substring of a word, such as a number or a symbol. */
export interface Part {
  readonly written: string;
  /** Its readings other than the written form. */
  readonly spoken: readonly string[];
}

const NUMBER = String.raw`\d+(?:[.,]\d+)*`;
const SIGNS = Object.keys(SYMBOLS).join("");
const PARTS = new RegExp(String.raw`([$£€¥]?${NUMBER}(?:(?:st|nd|rd|th|['’]?s)\b)?|[${SIGNS}])`, "iu");
const NUMBER_PARTS = new RegExp(`^(\\D?)(${NUMBER})(.*)$`, "u");

export class SpokenForms {
  private readonly numbers: NumberReader;
  private readonly isEnglish: boolean;

  constructor(language: string) {
    const locale = new Intl.Locale(language);
    this.numbers = new NumberReader(locale);
    this.isEnglish = locale.language === "en";
  }

  partsOf(word: string): Part[] {
    const pieces = word
      .replaceAll(/\p{Nd}/gu, toAscii)
      .replaceAll(/(?<=\d)[\u00a0\u2009\u202f]/g, "")
      .split(PARTS);
    return pieces.flatMap((written, index) => {
      const [, sign, digits, suffix] = NUMBER_PARTS.exec(written) ?? [];
      if (!digits)
        return written
          ? [{ written, spoken: this.isEnglish ? this.inWords(written, index === 0 && /^\d/.test(pieces[1])) : [] }]
          : [];
      if (this.isEnglish) return this.englishNumber(sign, digits, suffix, pieces[index - 1]);
      // A full stop or a suffix makes an ordinal in most languages: "3." and "3e".
      const ordinals = /^[.\p{L}]/u.test(pieces[index + 1]) ? this.numbers.ordinals(digits) : [];
      const number = { written: digits, spoken: [...this.numbers.cardinals(digits), ...ordinals] };
      return [number, ...[suffix, sign].filter(Boolean).map((rest) => ({ written: rest, spoken: [] }))];
    });
  }

  private inWords(written: string, leadsNumber: boolean): readonly string[] {
    if (leadsNumber && /^\p{P}*[-–.]$/u.test(written)) return written.endsWith(".") ? ["point"] : ["minus", "negative"];
    const bare = written.replaceAll(/^\p{P}+|\p{P}+$/gu, "");
    const roman = romanValue(bare);
    if (roman)
      return [
        ...this.numbers.cardinals(`${roman}`),
        ...this.numbers.ordinals(`${roman}`).map((ordinal) => `the ${ordinal}`),
      ];
    // A symbol may be a mark in the text that nobody reads out.
    if (Object.hasOwn(SYMBOLS, written)) return [...SYMBOLS[written], ""];
    const key = bare.toLowerCase();
    return ABBREVIATIONS.get(key) ?? SHORT_FORMS.get(key) ?? [];
  }

  private englishNumber(currency: string, digits: string, suffix: string, before: string): Part {
    const { numbers } = this;
    const written = currency + digits + suffix;
    const cardinals = numbers.cardinals(digits);
    if (/^(st|nd|rd|th)$/i.test(suffix)) return { written, spoken: numbers.ordinals(digits.replaceAll(",", "")) };
    if (suffix) return { written, spoken: cardinals.map(plural) };
    if (currency) return { written, spoken: this.amounts(digits, currency) };
    if (before === ":" && digits === "00") return { written, spoken: ["", "o'clock", "hundred"] };
    // "May 3" is "May third".
    return { written, spoken: [...cardinals, ...(Number(digits) <= 31 ? numbers.ordinals(digits) : [])] };
  }

  /** The unit may also come later, as in "$5 million". */
  private amounts(digits: string, currency: string): string[] {
    const [, whole = digits, cents = "00"] = /^(.*)\.(\d\d)$/.exec(digits) ?? [];
    const [fraction] = this.numbers.cardinals(`${Number(cents)}`);
    const change = `${fraction} ${currency === "£" ? "pence" : cents === "01" ? "cent" : "cents"}`;
    const endings = cents === "00" ? [""] : [fraction, `and ${change}`];
    const amounts = [...SYMBOLS[currency], ""].flatMap((unit) =>
      this.numbers.cardinals(whole).flatMap((amount) => endings.map((ending) => `${amount} ${unit} ${ending}`)),
    );
    return whole === "0" ? [change, ...amounts] : amounts;
  }
}
