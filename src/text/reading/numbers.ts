/** Number verbalisation: the candidate readings, likeliest first. The aligner picks one by the audio. */
import { numeralsOf } from "#host/text/reading/numerals";

/** One locale's module of n2words. */
export interface Numerals {
  toCardinal(value: string, options?: object): string;
  toOrdinal?(value: string, options?: object): string;
}

/** Longer runs of digits are codes, which nobody reads as a quantity. */
const MAX_DIGITS = 15;
/** n2words defaults to the financial numerals for Chinese. */
const OPTIONS: Readonly<Record<string, object>> = { zh: { formal: false } };

export class NumberReader {
  private readonly numerals: Numerals | undefined;
  private readonly language: string;
  private readonly decimalMark: string;

  constructor(locale: Intl.Locale) {
    // The modules for other kinds of English take other options. Both ways to say "and" are tried anyway.
    this.numerals = numeralsOf(locale.language === "en" ? new Intl.Locale("en-US") : locale);
    this.language = locale.language;
    this.decimalMark = (0.5).toLocaleString(locale, { numberingSystem: "latn" })[1];
  }

  /** For ASCII digits, with any points and commas between them. */
  cardinals(written: string): string[] {
    if (!this.numerals) return [];
    const groups = written.split(/[.,]/);
    const [whole, fraction] = written.split(this.decimalMark).map((part) => part.replaceAll(/\D/g, ""));
    if (groups.length === 1) return this.wholeNumbers(written);
    const groupByGroup = groups.map((group) => this.wholeNumbers(group)[0]).join(" ");
    if (written.length > 2 * MAX_DIGITS || written.split(this.decimalMark).length > 2) return [groupByGroup];
    if (fraction === undefined) return [...this.wholeNumbers(whole), groupByGroup];
    const integerPart = this.cardinal(`${whole}.1`).slice(0, -this.cardinal("1").length);
    return [
      ...this.digitByDigit(fraction).map((digits) => integerPart + digits),
      this.cardinal(`${whole}.${fraction}`),
      groupByGroup,
    ];
  }

  ordinals(digits: string): string[] {
    if (!/^[1-9]\d{0,8}$/.test(digits) || !this.numerals?.toOrdinal) return [];
    const ordinal = this.numerals.toOrdinal(digits, OPTIONS[this.language]);
    return this.language === "en" ? [ordinal, ordinal.replace("hundred ", "hundred and ")] : [ordinal];
  }

  private wholeNumbers(digits: string): string[] {
    const spelt = this.digitByDigit(digits);
    if (digits.length > MAX_DIGITS) return spelt;
    const quantity = this.cardinal(digits);
    const variants = this.language === "en" ? this.inEnglish(digits) : [];
    if (digits.startsWith("0")) return [...spelt, quantity];
    const isLikelyYear = variants.length > 0 && /^(1[1-9]\d|20[1-9])\d$/.test(digits);
    return [...(isLikelyYear ? variants.slice(-1) : []), quantity, ...variants, ...this.asHundreds(digits), ...spelt];
  }

  /** "a hundred and five", and years such as "nineteen oh five". */
  private inEnglish(digits: string): string[] {
    if (digits.length < 3) return [];
    const withAnd = (this.numerals as Numerals).toCardinal(digits, { and: true });
    const [century, year] = [digits.slice(0, -2), digits.slice(-2)];
    const ofYear = year === "00" ? "hundred" : `${year < "10" ? "oh " : ""}${this.cardinal(year)}`;
    const inPairs = digits.length > 4 ? [] : [`${this.cardinal(century)} ${ofYear}`];
    return [withAnd, withAnd.replace(/^one /, "a "), ...inPairs];
  }

  /** "nineteen hundred eighty-four", as years are said in German, Dutch and the Nordic languages too. */
  private asHundreds(digits: string): string[] {
    if (!/^1[1-9]\d\d$/.test(digits)) return [];
    const hundred = this.cardinal("900").replace(this.cardinal("9"), "");
    return [
      `${this.cardinal(digits.slice(0, 2))}${hundred} ${digits.endsWith("00") ? "" : this.cardinal(digits.slice(2))}`,
    ];
  }

  private digitByDigit(digits: string): string[] {
    const spelt = Array.from(digits, (digit) => this.cardinal(digit)).join(" ");
    return this.language === "en" ? [spelt, spelt.replaceAll("zero", "oh")] : [spelt];
  }

  private cardinal(value: string): string {
    return (this.numerals as Numerals).toCardinal(value, OPTIONS[this.language]);
  }
}
