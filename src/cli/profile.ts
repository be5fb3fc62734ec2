/** `--profile`: the time that each operation took in the engine. */
import type { ProfileRow } from "../core/profile.js";
import { callEngine } from "../engine/client.js";

const MAX_ROWS = 20;
const HEADINGS = ["Operation", "Calls", "ms", "Share", "GFLOP/s", "GB/s"];

let startedAt: number | undefined;

export async function startProfile(): Promise<void> {
  startedAt = performance.now();
  await callEngine((engine) => engine.startProfile());
}

/** Does nothing unless profiling was started. */
export async function printProfile(): Promise<void> {
  if (startedAt === undefined) return;
  const operations = await callEngine((engine) => engine.endProfile());
  console.error(profileTable(operations, (performance.now() - startedAt) / 1000));
}

function profileTable(operations: readonly ProfileRow[], whole: number): string {
  const timing = (seconds: number): string[] => [
    (1000 * seconds).toFixed(1),
    `${((100 * seconds) / whole).toFixed(1)}%`,
  ];
  const rate = (amount: number, seconds: number): string => (amount > 0 ? (amount / seconds / 1e9).toFixed(1) : "");
  const timeOf = (rows: readonly ProfileRow[]): number => rows.reduce((total, { seconds }) => total + seconds, 0);
  const rest = operations.slice(MAX_ROWS);
  const lines = [
    HEADINGS,
    ...operations
      .slice(0, MAX_ROWS)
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
