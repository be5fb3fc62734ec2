/** n2words has a module for each locale. `alignLogits` is synchronous, so the one that is needed is required. */
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { nearestLocale } from "./nearest-locale.js";
import type { Numerals } from "./numbers.js";

const require = createRequire(import.meta.url);
let modules: readonly string[] | undefined;

/** `undefined` for a language that n2words lacks. */
export function numeralsOf(locale: Intl.Locale): Numerals | undefined {
  modules ??= readdirSync(dirname(require.resolve("n2words/en-US")))
    .filter((file) => file.endsWith(".js"))
    .map((file) => file.slice(0, -".js".length));
  const name = nearestLocale(locale, modules);
  return name ? require(`n2words/${name}`) : undefined;
}
