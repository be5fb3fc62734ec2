/** Concatenates into a new typed array of `Kind`. */
export function joinArrays<Values extends Float32Array | Uint8Array>(
  Kind: new (length: number) => Values,
  pieces: readonly ArrayLike<number>[],
): Values {
  const joined = new Kind(pieces.reduce((total, piece) => total + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    joined.set(piece, offset);
    offset += piece.length;
  }
  return joined;
}

/** Binary search for the partition point: how many leading indices below `length` satisfy `isBefore`. */
export function partitionPoint(length: number, isBefore: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const mean = (values: readonly number[]): number => sum(values) / values.length;

export const median = (values: readonly number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The first of the items that score highest. There must be one. */
export function maxBy<Item>(items: Iterable<Item>, scoreOf: (item: Item) => number): Item {
  return Array.from(items, (item) => ({ item, score: scoreOf(item) })).reduce((best, each) =>
    each.score > best.score ? each : best,
  ).item;
}

/** Splits into consecutive runs. `continues` says whether an item belongs with the one before it. */
export function runsOf<Item>(items: readonly Item[], continues: (item: Item, before: Item) => boolean): Item[][] {
  const runs: Item[][] = [];
  for (const [index, item] of items.entries()) {
    if (index > 0 && continues(item, items[index - 1])) runs[runs.length - 1].push(item);
    else runs.push([item]);
  }
  return runs;
}

/** The items of each key together, with the keys in the order of their first items. */
export function groupedBy<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[] {
  const groups = new Map(items.map((item): [unknown, Item[]] => [keyOf(item), []]));
  for (const item of items) groups.get(keyOf(item))?.push(item);
  return [...groups.values()].flat();
}

export const clamp = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);
