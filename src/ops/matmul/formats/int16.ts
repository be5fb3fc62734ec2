/**
 * Blockwise int16, for weights and activations alike. A block is scaled by its Euclidean norm, so by Cauchy-Schwarz no
 * sum of products leaves int32. Its error is about that of float16, at up to twice the rate of float32.
 */
import { kernel } from "../../../cpu/kernel.js";
import { HEADER_WORDS, PAIR_DISTANCE } from "../../../cpu/microkernel/contract.js";
import { type Int, type Pointer, range, unrolled, Vector, variable } from "../../../cpu/wasm/index.js";
import { blockwise, eachBlockOfRow, GROUP, groupAt, type QuantizeParameters, ROUNDER } from "./blockwise.js";
import type { WeightFormat, WeightShape } from "./format.js";

/** A longer block leaves each value fewer steps, and a shorter one spends more on its scale than it gains. */
const BLOCK_LENGTH = { min: 48, max: 512 };
/** With fewer, rounding the activations costs more than it saves. */
const MIN_OUTPUTS = 48;
/** The root of 2^31 is 46,341, and rounding adds at most half the root of the length. */
const MAX_NORM = 46_300;
/** A value of a row plus one of a column must fit int16. */
const MAX_VALUE = 16_383;
/** Smaller values count as this. Their squares would be subnormal, which is slow, or 0, which would hide them. */
const MIN_MAGNITUDE = 1e-18;

export function int16(shape: WeightShape): WeightFormat | undefined {
  let length = BLOCK_LENGTH.max;
  while (length >= BLOCK_LENGTH.min && shape.channels % length !== 0) length -= 2;
  if (length < BLOCK_LENGTH.min || shape.outputs < MIN_OUTPUTS) return undefined;
  return blockwise(shape, { type: "int16", length, quantize: quantizeKernel });
}

const quantizeKernel = kernel<QuantizeParameters>((parameters, task) =>
  eachBlockOfRow(parameters, task, (target, source) => quantizeInt16(target, source, parameters.length)),
);

/** One block, inside a kernel. */
export function quantizeInt16(target: Pointer, source: Pointer, length: Int): void {
  const [scale, words] = [scaleOf(source, length), target.at(HEADER_WORDS.int16)];
  const inverse = scale.like(1).div(scale);
  eachGroup(length, (index) => {
    const [a, b, c, d] = groupAt(source, index).map((values) =>
      values.mul(inverse).add(ROUNDER).bitsAs("int32").sub(values.like(ROUNDER)),
    );
    const first = words.at(index.shiftRight(1));
    first.storeBits(a.apply("i16x8.narrow_i32x4_s", b.source));
    first.at(4).storeBits(c.apply("i16x8.narrow_i32x4_s", d.source));
  });
  target.storeLane(scale);
  target.at(1).storeLane(pairTermOf(words, length.shiftRight(1)));
}

/** What Winograd's inner product must add for one factor. */
function pairTermOf(words: Pointer, count: Int): Vector {
  const term = variable(Vector.splat("int32", 0));
  range(0, count.sub(3 * PAIR_DISTANCE - 1), 3 * PAIR_DISTANCE, (index) => {
    const [first, second] = [words.at(index), words.at(index).at(PAIR_DISTANCE)].map((each) => each.loadBits());
    term.set(term.sub(first.apply("i32x4.dot_i16x8_s", second.source)));
  });
  return term.acrossLanes((a, b) => a.add(b)).bitsAs("float32");
}

/** It is not finite if a value is not, or is too large to be squared. */
function scaleOf(source: Pointer, length: Int): Vector {
  const [peak, squares] = unrolled(2, () => variable(Vector.splat("float32", 0)));
  eachGroup(length, (index) => {
    const [a, b, c, d] = groupAt(source, index).map((values) => values.abs().atLeast(MIN_MAGNITUDE));
    peak.set(peak.atLeast(a.atLeast(b).atLeast(c.atLeast(d))));
    squares.set(squares.add(a.square().add(b.square()).add(c.square().add(d.square()))));
  });
  const norm = squares.acrossLanes((a, b) => a.add(b)).sqrt();
  return norm.div(MAX_NORM).atLeast(peak.acrossLanes((a, b) => a.atLeast(b)).div(MAX_VALUE));
}

/** The last group may overlap the one before. Counting a value twice only makes the scale a little larger. */
function eachGroup(length: Int, body: (index: Int) => void): void {
  const last = length.sub(GROUP);
  range(0, length, GROUP, (index) => body(index.min(last)));
}
