import { type Profile, profileEngine } from "../tasks/profile.js";

const MOST_ROWS = 20;
const HEADINGS = ["Operation", "Calls", "ms", "Share", "GFLOP/s", "GB/s"];

let endProfile: (() => Promise<Profile>) | undefined;

export async function startProfile(): Promise<void> {
  endProfile = await profileEngine();
}

/** If one was started. */
export async function printProfile(): Promise<void> {
  if (endProfile) console.error(profileTable(await endProfile()));
}

function profileTable({ seconds: whole, operations }: Profile): string {
  const timing = (seconds: number): string[] => [
    (1000 * seconds).toFixed(1),
    `${((100 * seconds) / whole).toFixed(1)}%`,
  ];
  const rate = (amount: number, seconds: number): string => (amount > 0 ? (amount / seconds / 1e9).toFixed(1) : "");
  const timeOf = (rows: Profile["operations"]): number => rows.reduce((total, { seconds }) => total + seconds, 0);
  const rest = operations.slice(MOST_ROWS);
  const lines = [
    HEADINGS,
    ...operations
      .slice(0, MOST_ROWS)
      .map(({ operation, calls, seconds, flops, bytes }) => [
        operation,
        String(calls),
        ...timing(seconds),
        rate(flops, seconds),
        rate(bytes, seconds),
      ]),
    ...(rest.length > 0 ? [["Other operations", "", ...timing(timeOf(rest))]] : []),
    ["Outside operations", "", ...timing(whole - timeOf(operations))],
  ];
  const widths = HEADINGS.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  const aligned = (cell: string, column: number): string => cell[column === 0 ? "padEnd" : "padStart"](widths[column]);
  return lines.map((line) => line.map(aligned).join("  ").trimEnd()).join("\n");
}
