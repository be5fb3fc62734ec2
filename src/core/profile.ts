/** A profiler for this thread's operations, active from `startProfile` to `endProfile`. */

/** What one kind of operation has cost. */
export interface ProfileRow {
  /** With the shape of the weights, for a product. */
  operation: string;
  calls: number;
  seconds: number;
  /** Multiplications and additions, for the operations that are bound by them. */
  flops: number;
  /** The size of its inputs and outputs. */
  bytes: number;
}

export type Cost = Pick<ProfileRow, "operation" | "flops" | "bytes">;

let rows: Map<string, ProfileRow> | undefined;

export function startProfile(): void {
  rows = new Map();
}

/** The costliest first. */
export function endProfile(): ProfileRow[] {
  const all = [...(rows?.values() ?? [])];
  rows = undefined;
  return all.sort((a, b) => b.seconds - a.seconds);
}

/** The time to pass to `recordCost`, or `undefined` if there is no profile. */
export const profileClock = (): number | undefined => rows && performance.now();

export function recordCost(start: number, { operation, flops, bytes }: Cost): void {
  const row = rows?.get(operation) ?? { operation, calls: 0, seconds: 0, flops: 0, bytes: 0 };
  row.calls++;
  row.seconds += (performance.now() - start) / 1000;
  row.flops += flops;
  row.bytes += bytes;
  rows?.set(operation, row);
}
