import type { Warning } from "../text/transcript.js";
import { clock } from "./units.js";

const MAX_WARNINGS_SHOWN = 10;

/** A heading, and under it a line for each of the first warnings. */
export function describeWarnings(heading: string, warnings: readonly Warning[]): string[] {
  const lines = warnings
    .slice(0, MAX_WARNINGS_SHOWN)
    .map(({ message, start, end }) => `  ${clock(start)} to ${clock(Math.ceil(end))}  ${message}`);
  const more = warnings.length - lines.length;
  return [heading, ...lines, ...(more > 0 ? [`  The JSON output lists ${more} more.`] : [])];
}
