import { ABBREVIATIONS } from "./english.js";
import { SpokenForms } from "./spoken-forms.js";

const BELOW_HUNDRED =
  "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|first|second|third|fifth|eighth|ninth|twelfth|" +
  "(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieth)";
const SCALE = "hundred|thousand|million|billion";

/** Where English has two ways to say one number, and the way that is kept. */
const VARIANTS: readonly (readonly [RegExp, string])[] = [
  [new RegExp(String.raw`\b(${SCALE}) and (?=(?:${BELOW_HUNDRED})(?:th)?\b(?! (?:${SCALE})))`, "gi"), "$1 "],
  [new RegExp(String.raw`\ba (?=(?:${SCALE})\b)`, "gi"), "one "],
  [/\b(dollars|pounds|euros) +(million|billion)\b/gi, "$2 $1"],
];

/**
 * Text normalisation for scoring: numbers, symbols and titles become words, each in its likeliest reading, so that two
 * spellings compare equal.
 */
export function verbalize(text: string, language = "en"): string {
  const forms = new SpokenForms(language);
  const words = text.split(/\s+/).map((word) => {
    const isShortForm =
      /[\p{Nd}\p{S}%&§]/u.test(word) || ABBREVIATIONS.has(word.toLowerCase().replaceAll(/^\p{P}+|\p{P}+$/gu, ""));
    return isShortForm
      ? forms
          .partsOf(word)
          .map(({ written, spoken }) => spoken[0] ?? written)
          .join(" ")
      : word;
  });
  return VARIANTS.reduce((joined, [variant, kept]) => joined.replaceAll(variant, kept), words.join(" "));
}
