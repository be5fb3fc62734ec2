/**
 * A parallel merge sort, truncated to `k`: each block of a row becomes a sorted run of its best entries, and runs are
 * merged in pairs until one is left. In every step each entry computes its own rank, so all of a row is worked on at
 * once. An entry is a key, which is smaller for a better value, and its index, which breaks ties.
 */
import { ceilDiv } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { along, ROWS, source, target, typeOf } from "../../gpu/arrays.js";
import { kernel, workgroupKernel } from "../../gpu/kernel.js";
import { rowsOf } from "../../gpu/rows.js";
import { temporaryOnGpu } from "../../gpu/storage.js";

export interface Ranking {
  readonly axis: number;
  readonly k: number;
  readonly largest: boolean;
  /** Otherwise NaN counts as the largest value. */
  readonly nanIsBest?: boolean;
}

const RANK_SORT_BLOCK = 32;
const SELECT = { lanes: 128, entriesPerLane: 16, maxK: 64 };

/** Arrays are `(row, position)`. Run `r` covers `span` inputs from `r * span` on, and starts at `r * capacity`. */
type Step = { indices: Argument; keys: Argument | undefined; length: number; span: number; capacity: number };
type FirstStep = Step & { input: Argument; isFloat: boolean; largest: boolean; nanIsBest: boolean };

/** The last step needs no keys. */
const entryStore = ({ keys }: Step): string => /* wgsl */ `
  fn storeEntry(row: i32, part: i32, rank: i32, entry: vec2i) {
    if (rank >= params.capacity) { return; }
    setIndices(row, part * params.capacity + rank, entry.y);
    ${keys ? "setKeys(row, part * params.capacity + rank, entry.x);" : ""}
  }`;

const ENTRIES = /* wgsl */ `
  const WORST = 0x7fffffff;

  fn entryAt(row: i32, position: i32) -> vec2i {
    let value = input(row, position);
    let isNanValue = isFloat && isNan(f32(value));
    let key = select(select(bitcast<i32>(value), orderedBits(f32(value)), isFloat), WORST, isNanValue);
    return vec2(select(key, ~key, largest || (isNanValue && nanIsBest)), position);
  }

  fn isBetter(a: vec2i, b: vec2i) -> bool { return a.x < b.x || (a.x == b.x && a.y < b.y); }`;

/** Rank sort: in a short block, an entry's rank is the number of better ones. */
const rankSortKernel = kernel<FirstStep>(
  (step) => /* wgsl */ `
    ${ENTRIES}
    ${entryStore(step)}

    fn each(index: i32) {
      let row = index / params.length;
      let own = entryAt(row, index % params.length);
      let block = own.y / params.span;
      var rank = 0;
      for (var position = block * params.span; position < min((block + 1) * params.span, params.length); position++) {
        rank += i32(isBetter(entryAt(row, position), own));
      }
      storeEntry(row, block, rank, own);
    }`,
);

/**
 * Threshold selection, for a small k. Each lane finds the best of its own entries. The k-th best of those is a
 * threshold that k entries reach, and hardly any more do, so only they are ranked.
 */
const selectKernel = workgroupKernel<FirstStep>(
  (step) => /* wgsl */ `
    ${ENTRIES}
    ${entryStore(step)}
    const PER_LANE = ${SELECT.entriesPerLane};
    var<workgroup> bests: array<vec2i, LANES>;
    var<workgroup> threshold: vec2i;
    var<workgroup> candidates: array<vec2i, ${SELECT.maxK} * PER_LANE>;
    var<workgroup> candidateCount: atomic<i32>;

    fn run(group: i32, lane: i32) {
      let blocks = (params.length + params.span - 1) / params.span;
      let row = group / blocks;
      let block = group % blocks;
      var entries: array<vec2i, PER_LANE>;
      for (var i = 0; i < PER_LANE; i++) {
        let position = block * params.span + i * LANES + lane;
        entries[i] = vec2(WORST, position);
        if (position < params.length) { entries[i] = entryAt(row, position); }
      }
      var best = entries[0];
      for (var i = 1; i < PER_LANE; i++) { best = select(best, entries[i], isBetter(entries[i], best)); }
      bests[lane] = best;
      workgroupBarrier();

      var betterLanes = 0;
      for (var other = 0; other < LANES; other++) { betterLanes += i32(isBetter(bests[other], best)); }
      if (betterLanes == params.capacity - 1) { threshold = best; }
      workgroupBarrier();

      for (var i = 0; i < PER_LANE; i++) {
        if (!isBetter(threshold, entries[i])) { candidates[atomicAdd(&candidateCount, 1)] = entries[i]; }
      }
      workgroupBarrier();

      let count = atomicLoad(&candidateCount);
      for (var slot = lane; slot < count; slot += LANES) {
        var rank = 0;
        for (var other = 0; other < count; other++) { rank += i32(isBetter(candidates[other], candidates[slot])); }
        if (candidates[slot].y < params.length) { storeEntry(row, block, rank, candidates[slot]); }
      }
    }`,
  SELECT.lanes,
);

/** An entry's merged rank is its own plus the number of better ones in the other run, found by binary search. */
const mergeKernel = kernel<Step & { oldKeys: Argument; oldIndices: Argument; oldCapacity: number; oldEntries: number }>(
  (step) => /* wgsl */ `
    ${entryStore(step)}

    fn each(index: i32) {
      let row = index / params.oldEntries;
      let slot = index % params.oldEntries;
      let part = slot / params.oldCapacity;
      let key = oldKeys(row, slot);
      let otherStart = (part ^ 1) * params.oldCapacity;
      var low = 0;
      var high = clamp(params.oldEntries - otherStart, 0, params.oldCapacity);
      while (low < high) {
        let middle = (low + high) / 2;
        let other = oldKeys(row, otherStart + middle);
        // The earlier run has the lower indices.
        if (other < key || (other == key && (part & 1) == 1)) { low = middle + 1; } else { high = middle; }
      }
      storeEntry(row, part / 2, slot % params.oldCapacity + low, vec2(key, oldIndices(row, slot)));
    }`,
);

/** `output` has the input's shape, but for `k` along the axis. */
export function rankOnGpu(output: View, input: View, { axis, k, largest, nanIsBest = false }: Ranking): void {
  const { count: rows, width: length } = rowsOf(input, [axis]);
  const usesSelect = k <= SELECT.maxK && length > 2 * RANK_SORT_BLOCK;
  let span = usesSelect ? SELECT.lanes * SELECT.entriesPerLane : RANK_SORT_BLOCK;
  const entriesAt = (size: number): number =>
    Math.floor(length / size) * Math.min(k, size) + Math.min(k, length % size);

  // Ping-pong buffers. No step leaves more entries than the first.
  const buffers: { keys: View; indices: View }[] = [];
  const allocate = (): View => temporaryOnGpu("int32", [rows, entriesAt(span)]);
  function stepInto(side: number): Step {
    const sizes = { length, span, capacity: Math.min(k, span) };
    if (span >= length) return { ...sizes, indices: target(output, along(axis)), keys: undefined };
    buffers[side] ??= { keys: allocate(), indices: allocate() };
    return { ...sizes, keys: target(buffers[side].keys, ROWS), indices: target(buffers[side].indices, ROWS) };
  }

  const values = { input: source(input, along(axis)), isFloat: typeOf(input) === "f32", largest, nanIsBest };
  if (usesSelect) selectKernel({ ...stepInto(0), ...values }, rows * ceilDiv(length, span));
  else rankSortKernel({ ...stepInto(0), ...values }, rows * length);
  for (let side = 0; span < length; side = 1 - side) {
    const [oldKeys, oldIndices] = [source(buffers[side].keys, ROWS), source(buffers[side].indices, ROWS)];
    const old = { oldKeys, oldIndices, oldCapacity: Math.min(k, span), oldEntries: entriesAt(span) };
    span *= 2;
    mergeKernel({ ...stepInto(1 - side), ...old }, rows * old.oldEntries);
  }
}
