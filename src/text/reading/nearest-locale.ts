/** Which of n2words' modules, named like "sr-Latn-RS", suits a locale best. `undefined` if none has its language. */
export function nearestLocale(locale: Intl.Locale, modules: readonly string[]): string | undefined {
  const { language, script, region } = locale.maximize();
  const names = modules.filter((name) => name.startsWith(`${language === "no" ? "nb" : language}-`));
  const having = (subtag?: string): string | undefined => names.find((name) => name.includes(`-${subtag}`));
  return having(script) ?? having(region) ?? names[0];
}
