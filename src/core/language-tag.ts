import { invalidArgument } from "./errors.js";

export const isLanguageTag = (text: string): boolean => /^[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?$/i.test(text);

export function checkLanguage(task: string, language: string | undefined): void {
  if (isLanguageTag(language ?? "und")) return;
  throw invalidArgument(`${task}: language`, 'a tag such as "en" or "pt-BR"', language);
}
