import { invalidArgument } from "./errors.js";

export const isLanguageTag = (text: string): boolean => /^[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?$/i.test(text);

export function checkLanguage(task: string, language: string | undefined): void {
  if (isLanguageTag(language ?? "und")) return;
  throw invalidArgument(`${task}: language`, 'a tag such as "en" or "pt-BR"', language);
}

/** From one tag, a list with commas, or an array. */
export function languageTagsOf(task: string, given: string | readonly string[]): readonly string[] {
  const tags = typeof given === "string" ? given.split(",").map((tag) => tag.trim()) : given;
  if (Array.isArray(tags) && tags.length > 0 && tags.every((tag) => typeof tag === "string" && isLanguageTag(tag)))
    return tags;
  throw invalidArgument(`${task}: language`, 'a tag such as "en" or "pt-BR", or a list such as "de,en"', given);
}
