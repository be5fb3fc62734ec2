import { ABBREVIATIONS } from "./english.js";
import { SpokenForms } from "./spoken-forms.js";

const NUMBER_WORD = /^(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+ty)\b/i;

/** A text with its numbers, symbols and titles in words, each in its likeliest reading, so that two spellings compare equal. */
export function writtenOut(text: string, language = "en"): string {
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
  // Some say "a hundred and five", and some leave the "and" out.
  const isWithinNumber = (index: number): boolean =>
    /(hundred|thousand)$/i.test(words[index - 1]) && NUMBER_WORD.test(words[index + 1]);
  return words.filter((word, index) => !(/^and$/i.test(word) && isWithinNumber(index))).join(" ");
}
