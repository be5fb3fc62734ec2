/** Praat's long text format, with a tier of segments and a tier of words. */
import type { Transcript } from "./transcript.js";

interface Interval {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Praat refuses an interval, or a grid, that has no length. */
const MIN_SECONDS = 0.001;

export function writeTextGrid({ segments, duration }: Transcript): string {
  const words = segments
    .flatMap((segment) => segment.words)
    .map(({ word, start, end }) => ({ start, end, text: word }));
  const total = Math.max(duration, segments.at(-1)?.end ?? 0, MIN_SECONDS);
  const tiers = Object.entries({ segments, words }).flatMap(([name, labelled], tier) => {
    const intervals = covering(labelled, total);
    const fields = [
      'class = "IntervalTier"',
      `name = "${name}"`,
      "xmin = 0",
      `xmax = ${total}`,
      `intervals: size = ${intervals.length}`,
    ];
    const entries = intervals.flatMap(({ start, end, text }, index) => [
      `intervals [${index + 1}]:`,
      ...indented([
        `xmin = ${start}`,
        `xmax = ${end}`,
        `text = "${text.replaceAll('"', '""').replaceAll(/\s+/g, " ")}"`,
      ]),
    ]);
    return [`item [${tier + 1}]:`, ...indented([...fields, ...entries])];
  });
  const header = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", `xmax = ${total}`];
  return `${[...header, "tiers? <exists>", "size = 2", "item []:", ...indented(tiers)].join("\n")}\n`;
}

const indented = (lines: readonly string[]): string[] => lines.map((line) => `    ${line}`);

/** A tier has no gaps, so pauses get empty intervals. Text that has no time of its own joins the interval after it. */
function covering(labelled: readonly Interval[], total: number): Interval[] {
  const intervals: Interval[] = [];
  const waiting: string[] = [];
  const reached = (): number => intervals.at(-1)?.end ?? 0;
  const extendTo = (end: number): void => {
    if (end > reached()) intervals.push({ start: reached(), end, text: waiting.splice(0).join(" ") });
  };
  for (const { start, end, text } of labelled) {
    extendTo(start);
    waiting.push(text);
    extendTo(end);
  }
  extendTo(total);
  const last = intervals[intervals.length - 1];
  return intervals.with(-1, { ...last, text: [last.text, ...waiting].join(" ").trim() });
}
