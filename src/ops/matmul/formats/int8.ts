/**
 * Blockwise int8: symmetric for the weights, and dynamic and asymmetric for the activations. Both first get the same
 * Householder rotation, as in QuaRot. That leaves their product as it was, and spreads an outlier over 16 values at a
 * quarter of its size.
 */

import type { TypedArray } from "../../../core/dtype.js";
import { scratch } from "../../../cpu/arguments.js";
import { kernel } from "../../../cpu/kernel.js";
import { HEADER_WORDS } from "../../../cpu/microkernel/contract.js";
import { convert, type Int, type Pointer, range, unrolled, Vector, variable } from "../../../cpu/wasm/index.js";
import { blockwise, eachBlockOfRow, GROUP, groupAt, type QuantizeParameters, ROUNDER } from "./blockwise.js";
import type { WeightFormat, WeightShape } from "./format.js";

/** A shorter block would spend too much on its scales, and a longer one would share them too widely. */
const BLOCK_LENGTHS = [256, 192, 128];
/** A layer with fewer outputs is a model's head, which costs nothing and decides everything. */
const MIN_OUTPUTS = 128;
/** A block's length is a multiple of this. */
const ROTATION_SPAN = 64;
/** Each round of the rotation mixes four values that are so far apart. */
const ROTATION_STRIDES = [4, 16];
const MIN_SCALE = 1e-30;

export function int8(shape: WeightShape): WeightFormat | undefined {
  const length = BLOCK_LENGTHS.find((each) => shape.channels % each === 0);
  if (!length || shape.outputs < MIN_OUTPUTS) return undefined;
  return blockwise(shape, {
    type: "int8",
    length,
    quantize: (parameters, workload, isSymmetric) =>
      quantizeKernel({ ...parameters, isSymmetric, rotated: scratch("float32", length) }, workload),
    restore: unrotate,
  });
}

/** `rotated` is scratch for one block. */
const quantizeKernel = kernel<QuantizeParameters & { isSymmetric: boolean; rotated: Pointer }>((parameters, task) => {
  const { length, isSymmetric, rotated } = parameters;
  eachBlockOfRow(parameters, task, (target, source) => {
    rotate(rotated, source, length);
    const { low, high } = rangeOf(rotated, length);
    const scale = isSymmetric ? high.max(low.neg()).div(127) : high.sub(low).div(254);
    const inverse = scale.like(1).div(scale.atLeast(MIN_SCALE));
    // A whole number, so that 0 stays 0.
    const zeroPoint = isSymmetric ? scale.like(0) : high.add(low).mul(0.5).mul(inverse).round();
    const total = writeBytes(target.at(HEADER_WORDS.int8), rotated, length, (values) => values.mul(inverse), zeroPoint);
    target.storeLane(scale);
    target.at(1).storeLane(scale.mul(isSymmetric ? total : zeroPoint));
  });
});

/**
 * Each of four values becomes half their sum less itself. That is its own inverse, and keeps a common offset as it is.
 */
function rotate(target: Pointer, source: Pointer, length: Int): void {
  range(0, length, ROTATION_SPAN, (start) => {
    ROTATION_STRIDES.forEach((stride, round) => {
      const [from, to] = [round === 0 ? source : target, target].map((array) => array.at(start));
      for (const offsets of foursApart(stride, 4)) {
        const [a, b, c, d] = offsets.map((offset) => from.at(offset).load());
        const half = a.add(b).add(c.add(d)).mul(0.5);
        for (const [index, value] of [a, b, c, d].entries()) to.at(offsets[index]).store(half.sub(value));
      }
    });
  });
}

function unrotate(values: TypedArray): void {
  for (const offsets of FOURS) {
    for (let start = 0; start < values.length; start += ROTATION_SPAN) {
      const half = offsets.reduce((sum, offset) => sum + values[start + offset], 0) / 2;
      for (const offset of offsets) values[start + offset] = half - values[start + offset];
    }
  }
}

/** The groups that cover a span, or every `step`th of them. */
function foursApart(stride: number, step: number): number[][] {
  const firsts = unrolled(ROTATION_SPAN / step, (index) => index * step).filter(
    (offset) => offset % (4 * stride) < stride,
  );
  return firsts.map((first) => unrolled(4, (index) => first + index * stride));
}

const FOURS = ROTATION_STRIDES.flatMap((stride) => foursApart(stride, 1));

/** It includes 0, and is NaN if any value is. */
function rangeOf(source: Pointer, length: Int): { low: Vector; high: Vector } {
  const [low, high, total] = unrolled(3, () => variable(Vector.splat("float32", 0)));
  range(0, length, GROUP, (index) => {
    const [a, b, c, d] = groupAt(source, index);
    low.set(low.atMost(a.atMost(b).atMost(c.atMost(d))));
    high.set(high.atLeast(a.atLeast(b).atLeast(c.atLeast(d))));
    total.set(total.add(a.add(b).add(c.add(d))));
  });
  const zeroOrNaN = total.acrossLanes((a, b) => a.add(b)).mul(0);
  return { low: low.acrossLanes((a, b) => a.atMost(b)), high: high.acrossLanes((a, b) => a.atLeast(b)).add(zeroOrNaN) };
}

/** Gives the sum of the bytes. */
function writeBytes(
  target: Pointer,
  source: Pointer,
  length: Int,
  scaled: (values: Vector) => Vector,
  zeroPoint: Vector,
): Vector {
  const shift = zeroPoint.like(ROUNDER).sub(zeroPoint);
  const total = variable(Vector.splat("int32", 0));
  range(0, length, GROUP, (index) => {
    const [a, b, c, d] = groupAt(source, index).map((values) =>
      scaled(values).add(shift).bitsAs("int32").sub(values.like(ROUNDER)),
    );
    const [first, second] = [a.apply("i16x8.narrow_i32x4_s", b.source), c.apply("i16x8.narrow_i32x4_s", d.source)];
    target.at(index.shiftRight(2)).storeBits(first.apply("i8x16.narrow_i16x8_s", second.source));
    total.set(total.add(a.add(b).add(c.add(d))));
  });
  return convert(
    total.acrossLanes((a, b) => a.add(b)),
    "float32",
  );
}
