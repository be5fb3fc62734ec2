/** Tables for English text normalisation: from written forms to spoken ones. */

export const SYMBOLS: Readonly<Record<string, readonly string[]>> = {
  "%": ["percent"],
  "&": ["and"],
  "+": ["plus"],
  "−": ["minus"],
  "×": ["times", "by"],
  "=": ["equals", "is"],
  "@": ["at"],
  "#": ["number", "hash", "hashtag"],
  "№": ["number"],
  "§": ["section"],
  "°": ["degrees", "degree"],
  "½": ["a half", "and a half", "half"],
  "¼": ["a quarter", "and a quarter"],
  "¾": ["three quarters", "and three quarters"],
  $: ["dollars", "dollar"],
  "£": ["pounds", "pound"],
  "€": ["euros", "euro"],
  "¥": ["yen", "yuan"],
};

/** The full stop after these never ends a sentence. */
export const ABBREVIATIONS = new Map([
  ["mr", ["mister"]],
  ["mrs", ["missus"]],
  ["ms", ["miz"]],
  ["dr", ["doctor", "drive"]],
  ["prof", ["professor"]],
  ["st", ["saint", "street"]],
  ["mt", ["mount"]],
  ["jr", ["junior"]],
  ["sr", ["senior"]],
  ["capt", ["captain"]],
  ["vs", ["versus"]],
  ["e.g", ["for example"]],
  ["i.e", ["that is"]],
]);

/** These may end a sentence, or be words of their own. */
export const SHORT_FORMS = new Map([
  ["etc", ["et cetera"]],
  ["no", ["number"]],
  ["ok", ["okay"]],
  ["km", ["kilometers"]],
  ["kg", ["kilograms"]],
  ["mph", ["miles per hour"]],
  // The unit of "$5 million" is said last.
  ...["million", "billion"].map((word): [string, string[]] => [
    word,
    ["dollars", "pounds", "euros"].map((unit) => `${word} ${unit}`),
  ]),
]);

const ROMAN_DIGITS: Readonly<Record<string, number>> = { I: 1, V: 5, X: 10, L: 50, C: 100 };

/** The value of a Roman numeral below 400, as chapters and monarchs have. */
export function romanValue(word: string): number | undefined {
  if (!/^(?=.)C{0,3}(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})$/.test(word)) return undefined;
  const values = Array.from(word, (digit) => ROMAN_DIGITS[digit]);
  return values.reduce((total, value, place) => total + (value < values[place + 1] ? -value : value), 0);
}

/** "the 1980s". */
export const plural = (number: string): string => `${number.replace(/y$/, "ie").replace(/x$/, "xe")}s`;
