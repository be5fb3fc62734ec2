/** The options that name languages by their BCP 47 tags. */
import * as v from "valibot";
import { type Option, text } from "../core/options.js";

const EXPECTED = 'a tag such as "en" or "pt-BR"';

const isLanguageTag = (tag: string): boolean => /^[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?$/i.test(tag);

/** "pt" for "pt-BR". */
export const codeOf = (tag: string): string => tag.toLowerCase().split("-")[0];

export const languageTag = (help: string): Option<string> => text("tag", help, EXPECTED, isLanguageTag);

/** One tag, a list with commas, or an array. */
export function languageTags(help: string): Option<string | readonly string[], readonly string[]> {
  const list = v.pipe(
    v.string(),
    v.transform((tags) => tags.split(",").map((tag) => tag.trim())),
  );
  const schema = v.pipe(v.union([list, v.array(v.string())]), v.nonEmpty(), v.everyItem(isLanguageTag));
  return { ...text("tags", help, `${EXPECTED}, or a list such as "de,en"`), schema };
}
