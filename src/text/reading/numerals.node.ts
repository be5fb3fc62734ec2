/** n2words has a module for each locale. `alignLogits` is synchronous, so the one that is needed is required. */
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import type { Numerals } from "./numbers.js";

const require = createRequire(import.meta.url);
let files: readonly string[] | undefined;

/** `undefined` for a language that n2words lacks. */
export function numeralsOf(locale: Intl.Locale): Numerals | undefined {
  const { language, script, region } = locale.maximize();
  files ??= readdirSync(dirname(require.resolve("n2words/en-US")));
  const names = files
    .filter((file) => file.startsWith(`${language === "no" ? "nb" : language}-`) && file.endsWith(".js"))
    .map((file) => file.slice(0, -".js".length));
  const having = (subtag?: string): string | undefined => names.find((name) => name.includes(`-${subtag}`));
  const name = having(script) ?? having(region) ?? names[0];
  return name ? require(`n2words/${name}`) : undefined;
}
