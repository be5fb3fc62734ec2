/**
 * Each row is cut into blocks, each block becomes a sorted run of its best entries, and runs are merged in pairs until
 * one is left. No run keeps more than `k`. In every step an entry finds its own place, so all of a row is worked on at
 * once. An entry is a key, which is smaller for a better value, and its index, which settles ties.
 */
import { ceilDiv } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { along, ROWS, source, target, typeOf } from "../../gpu/arrays.js";
import { kernel, workgroupKernel } from "../../gpu/kernel.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { rowsOf } from "../../gpu/teams.js";

export interface Ranking {
  readonly axis: number;
  readonly k: number;
  readonly largest: boolean;
  /** Otherwise NaN counts as the largest value. */
  readonly nanIsBest?: boolean;
}

const COUNTED_BLOCK = 32;
const SIEVE = { lanes: 128, placesPerLane: 16, largestK: 64 };

/** Arrays are `(row, place)`. Run `r` stands for the `span` places from `r * span` on, and starts at `r * capacity`. */
type Step = { indices: Argument; keys: Argument | undefined; length: number; span: number; capacity: number };
type FirstStep = Step & { input: Argument; isFloat: boolean; largest: boolean; nanIsBest: boolean };

/** The last step needs no keys. */
const putting = ({ keys }: Step): string => /* wgsl */ `
  fn put(row: i32, part: i32, rank: i32, entry: vec2i) {
    if (rank >= given.capacity) { return; }
    setIndices(row, part * given.capacity + rank, entry.y);
    ${keys ? "setKeys(row, part * given.capacity + rank, entry.x);" : ""}
  }`;

const ENTRIES = /* wgsl */ `
  const WORST = 0x7fffffff;

  fn entryAt(row: i32, place: i32) -> vec2i {
    let value = input(row, place);
    let isBroken = isFloat && isNan(f32(value));
    let key = select(select(bitcast<i32>(value), ordinal(f32(value)), isFloat), WORST, isBroken);
    return vec2(select(key, ~key, largest || (isBroken && nanIsBest)), place);
  }

  fn isBetter(a: vec2i, b: vec2i) -> bool { return a.x < b.x || (a.x == b.x && a.y < b.y); }`;

/** In a short block, an entry's rank is the number of better ones. */
const countKernel = kernel<FirstStep>(
  (step) => /* wgsl */ `
    ${ENTRIES}
    ${putting(step)}

    fn each(index: i32) {
      let row = index / given.length;
      let own = entryAt(row, index % given.length);
      let block = own.y / given.span;
      var rank = 0;
      for (var place = block * given.span; place < min((block + 1) * given.span, given.length); place++) {
        rank += i32(isBetter(entryAt(row, place), own));
      }
      put(row, block, rank, own);
    }`,
);

/**
 * For a few of many. Each lane finds the best of its own entries. The k-th best of those is a bar that k entries reach,
 * and hardly any more do, so only they are ranked.
 */
const sieveKernel = workgroupKernel<FirstStep>(
  (step) => /* wgsl */ `
    ${ENTRIES}
    ${putting(step)}
    const SHARE = ${SIEVE.placesPerLane};
    var<workgroup> bests: array<vec2i, LANES>;
    var<workgroup> bar: vec2i;
    var<workgroup> passed: array<vec2i, ${SIEVE.largestK} * SHARE>;
    var<workgroup> passedCount: atomic<i32>;

    fn run(group: i32, lane: i32) {
      let blocks = (given.length + given.span - 1) / given.span;
      let row = group / blocks;
      let block = group % blocks;
      var entries: array<vec2i, SHARE>;
      for (var turn = 0; turn < SHARE; turn++) {
        let place = block * given.span + turn * LANES + lane;
        entries[turn] = vec2(WORST, place);
        if (place < given.length) { entries[turn] = entryAt(row, place); }
      }
      var best = entries[0];
      for (var turn = 1; turn < SHARE; turn++) { best = select(best, entries[turn], isBetter(entries[turn], best)); }
      bests[lane] = best;
      workgroupBarrier();

      var betterLanes = 0;
      for (var other = 0; other < LANES; other++) { betterLanes += i32(isBetter(bests[other], best)); }
      if (betterLanes == given.capacity - 1) { bar = best; }
      workgroupBarrier();

      for (var turn = 0; turn < SHARE; turn++) {
        if (!isBetter(bar, entries[turn])) { passed[atomicAdd(&passedCount, 1)] = entries[turn]; }
      }
      workgroupBarrier();

      let count = atomicLoad(&passedCount);
      for (var slot = lane; slot < count; slot += LANES) {
        var rank = 0;
        for (var other = 0; other < count; other++) { rank += i32(isBetter(passed[other], passed[slot])); }
        if (passed[slot].y < given.length) { put(row, block, rank, passed[slot]); }
      }
    }`,
  SIEVE.lanes,
);

/** An entry's rank in a pair of runs is its own, and the number of better ones that a search finds in the other run. */
const mergeKernel = kernel<Step & { oldKeys: Argument; oldIndices: Argument; oldCapacity: number; oldEntries: number }>(
  (step) => /* wgsl */ `
    ${putting(step)}

    fn each(index: i32) {
      let row = index / given.oldEntries;
      let slot = index % given.oldEntries;
      let part = slot / given.oldCapacity;
      let key = oldKeys(row, slot);
      let otherStart = (part ^ 1) * given.oldCapacity;
      var low = 0;
      var high = clamp(given.oldEntries - otherStart, 0, given.oldCapacity);
      while (low < high) {
        let middle = (low + high) / 2;
        let other = oldKeys(row, otherStart + middle);
        // The earlier run has the lower indices.
        if (other < key || (other == key && (part & 1) == 1)) { low = middle + 1; } else { high = middle; }
      }
      put(row, part / 2, slot % given.oldCapacity + low, vec2(key, oldIndices(row, slot)));
    }`,
);

/** `output` has the input's shape, but for `k` along the axis. */
export function rankOnGpu(output: View, input: View, { axis, k, largest, nanIsBest = false }: Ranking): void {
  const { count: rows, width: length } = rowsOf(input, [axis]);
  const sieves = k <= SIEVE.largestK && length > 2 * COUNTED_BLOCK;
  let span = sieves ? SIEVE.lanes * SIEVE.placesPerLane : COUNTED_BLOCK;
  const entriesAt = (size: number): number =>
    Math.floor(length / size) * Math.min(k, size) + Math.min(k, length % size);

  // Steps write to these by turns, and none leaves more entries than the first.
  const rooms: View[][] = [];
  function stepInto(room: number): Step {
    const sizes = { length, span, capacity: Math.min(k, span) };
    if (span >= length) return { ...sizes, indices: target(output, along(axis)), keys: undefined };
    rooms[room] ??= [0, 1].map(() => temporaryOnGpu("int32", [rows, entriesAt(span)]));
    const [keys, indices] = rooms[room].map((each) => target(each, ROWS));
    return { ...sizes, keys, indices };
  }

  const values = { input: source(input, along(axis)), isFloat: typeOf(input) === "f32", largest, nanIsBest };
  if (sieves) sieveKernel({ ...stepInto(0), ...values }, rows * ceilDiv(length, span));
  else countKernel({ ...stepInto(0), ...values }, rows * length);
  for (let room = 0; span < length; room = 1 - room) {
    const [oldKeys, oldIndices] = rooms[room].map((each) => source(each, ROWS));
    const old = { oldKeys, oldIndices, oldCapacity: Math.min(k, span), oldEntries: entriesAt(span) };
    span *= 2;
    mergeKernel({ ...stepInto(1 - room), ...old }, rows * old.oldEntries);
  }
}
