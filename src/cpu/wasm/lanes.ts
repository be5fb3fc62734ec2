import type { ComputeType } from "../../core/dtype.js";
import { range, unrolled, variable, when } from "./control.js";
import { convert } from "./convert.js";
import { Int, type IntLike } from "./int.js";
import { Pointer } from "./pointer.js";
import { LANES, Vector, type VectorLike } from "./vector.js";

/** Evenly spaced elements. A stride of the number 0 or 1 gets single loads and stores; any other goes lane by lane. */
export interface Row {
  readonly start: Pointer;
  readonly stride: IntLike;
}

/** One iteration of a vectorised loop over rows. A bare pointer is a row of stride 1. */
export class Lanes {
  constructor(
    private readonly type: ComputeType,
    private readonly base: Int,
    /** Elements past `base`. As a constant it becomes the instruction's immediate offset. */
    private readonly offset = 0,
    /** How many lanes lie within the row, where that is not all of them. */
    private readonly valid?: Int,
  ) {}

  /** The first lane's position in the row. */
  get index(): Int {
    return this.base.add(this.offset);
  }

  /** Lanes past the row's end hold garbage. Reading them is safe, since the heap ends in padding. */
  load(row: Row | Pointer): Vector {
    const { start, stride } = this.from(row);
    if (stride === 0) return start.splat(this.type);
    if (stride === 1) return start.load(this.type);
    const pointers = unrolled(LANES[this.type], (lane) => start.at(this.valid?.sub(1).min(lane) ?? lane, stride));
    return Pointer.gather(pointers, this.type);
  }

  /** Replaces the lanes past the row's end. */
  padded(values: Vector, padding: VectorLike): Vector {
    if (!this.valid) return values;
    const valid = convert(Vector.fromInt(this.valid), this.type);
    return laneNumbers(this.type).lt(valid).select(values, padding);
  }

  store(row: Row | Pointer, values: Vector): void {
    const { start, stride } = this.from(row);
    const { valid } = this;
    const storeLane = (lane: number): void => start.at(lane, stride).storeLane(values, lane);
    if (valid) unrolled(values.lanes - 1, (lane) => when(valid.gt(lane), () => storeLane(lane)));
    else if (stride === 1) start.store(values);
    else unrolled(values.lanes, storeLane);
  }

  private from(row: Row | Pointer): Row {
    const { start, stride } = row instanceof Pointer ? { start: row, stride: 1 } : row;
    return { start: start.at(this.base, stride).at(this.offset, stride), stride };
  }
}

/** 0, 1, 2, ... across the lanes. */
export function laneNumbers(type: ComputeType): Vector {
  return Vector.of(
    type,
    unrolled(LANES[type], (lane) => lane),
  );
}

/** Loops over the elements from `start` to `end` a vector at a time, the last of which may be partial. */
export function eachVector(type: ComputeType, end: IntLike, body: (lanes: Lanes) => void, start: IntLike = 0): void {
  const tail = Int.from(end).sub(start).rem(LANES[type]);
  const whole = Int.from(end).sub(tail);
  range(start, whole, LANES[type], (index) => body(new Lanes(type, index)));
  when(tail, () => body(new Lanes(type, whole, 0, tail)));
}

/** Independent dependency chains per loop, which hide the latency of each instruction. */
const CHAINS = 4;

/**
 * Reduces `term` over `count` elements, in an order that depends only on `count`. Every lane holds the result.
 * `combine` must be associative and commutative, and `identity` must leave a value unchanged.
 */
export function fold(
  count: Int,
  identity: Vector,
  combine: (a: Vector, b: Vector) => Vector,
  term: (lanes: Lanes) => Vector,
): Vector {
  const { type, lanes: width } = identity;
  const totals = unrolled(CHAINS, () => variable(identity));
  const whole = count.roundDown(CHAINS * width);
  range(0, whole, CHAINS * width, (index) => {
    for (const [chain, total] of totals.entries())
      total.set(combine(total, term(new Lanes(type, index, chain * width))));
  });
  const [first] = totals;
  eachVector(type, count, (lanes) => first.set(combine(first, lanes.padded(term(lanes), identity))), whole);
  return totals.reduce<Vector>((a, b) => combine(a, b), identity).acrossLanes(combine);
}

/** Reduces a row of at least one element by a `combine` that need only be associative. Every lane holds the result. */
export function foldInOrder(
  type: ComputeType,
  count: Int,
  row: Row,
  combine: (a: Vector, b: Vector) => Vector,
): Vector {
  const width = LANES[type];
  const [evens, odds] = unrolled(2, (first) => unrolled(width, (lane) => 2 * lane + first));
  const pairUp = (a: Vector, b: Vector): Vector => combine(a.shuffle(evens, b), a.shuffle(odds, b));
  const total = variable(row.start.splat(type));
  const end = count
    .sub(1)
    .roundDown(CHAINS * width)
    .add(1);
  range(1, end, CHAINS * width, (index) => {
    const [a, b, c, d] = unrolled(CHAINS, (chain) => new Lanes(type, index, chain * width).load(row));
    let partial = pairUp(pairUp(a, b), pairUp(c, d));
    for (let span = 1; span < width; span *= 2) partial = pairUp(partial, partial);
    total.set(combine(total, partial));
  });
  range(end, count, 1, (index) => total.set(combine(total, row.start.at(index, row.stride).splat(type))));
  return total;
}

export function sumOf(type: ComputeType, count: Int, term: (lanes: Lanes) => Vector): Vector {
  return fold(count, Vector.splat(type, 0), (a, b) => a.add(b), term);
}

/** Stores `compute` of each vector of a row. All chains load before any stores, or V8 would not interleave them. */
export function mapRow(type: ComputeType, count: Int, target: Row | Pointer, compute: (lanes: Lanes) => Vector): void {
  const step = CHAINS * LANES[type];
  const whole = count.roundDown(step);
  range(0, whole, step, (index) => {
    const group = unrolled(CHAINS, (chain) => new Lanes(type, index, chain * LANES[type]));
    const results = group.map(compute);
    for (const [chain, lanes] of group.entries()) lanes.store(target, results[chain]);
  });
  eachVector(type, count, (lanes) => lanes.store(target, compute(lanes)), whole);
}
