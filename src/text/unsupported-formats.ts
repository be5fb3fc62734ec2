/** Unsupported structured formats. Read as prose, their headers, times and tags would count as words. */
const FORMATS: readonly [name: string, start: RegExp][] = [
  ["TTML", /^(?:<\?xml[^>]*>|<!--[^>]*>|\s)*<(?:\w+:)?tt[\s>]/],
  ["SAMI", /^<sami[\s>]/i],
  ["HTML", /^<(?:!doctype html|html[\s>])/i],
  ["XML", /^<(?:\?xml\s|timedtext|transcript>)/],
  ["SBV or SubViewer", /^(?:\d+:\d\d:\d\d\.\d+,\d+:\d\d:\d\d\.\d+\s|\[INFORMATION\])/],
  ["MicroDVD or MPL2", /^(?:\{\d+\}\{\d*\}|\[\d+\]\[\d*\])/],
  ["LRC", /^(?:\[[a-z]+:[^\]]*\]\s*)*\[\d+:\d\d\.\d+\].*\n\s*\[\d+:\d\d\.\d+\]/],
  ["Scenarist SCC", /^Scenarist_SCC/],
  ["Spruce STL", /^(?:[$/].*\n+)*(?:\d\d:){3}\d\d\s*,\s*(?:\d\d:){3}\d\d\s*,/],
  ["a Praat TextGrid", /^File type = "ooTextFile/],
  ["CTM", /^(?:;;.*\n)*(?:\S+ \w+ \d+\.\d+ \d+\.\d+ \S.*\n){2}/],
  ["a table of times", /^"?start\w*"?[,;\t]"?end\w*"?[,;\t].*\n"?\d/i],
  ["JSON", /^(?:\[\s*)?\{\s*"[^"\n]*"\s*:/],
  ["RTF", /^\{\\rtf/],
  ["PDF", /^%PDF-/],
  ["a Word or Excel file, or another archive", /^(?:PK\p{Cc}{2}|\xd0\xcf\p{Cc}\xe0)/u],
];

const START_CHARACTERS = 2000;

export function unsupportedFormatOf(text: string): string | undefined {
  const start = text.slice(0, START_CHARACTERS).trimStart();
  return FORMATS.find(([, pattern]) => pattern.test(start))?.[0];
}
