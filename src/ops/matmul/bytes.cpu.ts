/**
 * Rounds rows to the blocks that the int8 panel takes. Each block has a scale of its own, so an outlier coarsens only
 * the values that share its block. It is first spread over 16 of them, at a quarter of its size, by a reflection that
 * both factors undergo and that therefore leaves their product as it was.
 */

import { rowMajor } from "../../core/layout.js";
import { product } from "../../core/shape.js";
import { relaid, type View } from "../../core/view.js";
import { alongRows, type Grid, grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { INT8_HEADER } from "../../cpu/panel/contract.js";
import { bytesOf, elementsOf, temporary } from "../../cpu/storage.js";
import {
  convert,
  type Int,
  type Pointer,
  range,
  repeat,
  unravel,
  unrolled,
  VECTOR_BYTES,
  Vector,
  variable,
} from "../../cpu/wasm/index.js";

/** A block's length is a multiple of this. */
export const SPREAD_SPAN = 64;
/** Each round of the reflection mixes four values that are so far apart. */
const SPREAD_STRIDES = [4, 16];
/** Adding it leaves a float's nearest whole number in the lowest bits. */
const ROUNDER = 1.5 * 2 ** 23;
const SMALLEST_STEP = 1e-30;

export const wordsOfBlock = (length: number): number => INT8_HEADER + length / 4;

const roundingKernel = kernel<{
  arrays: Grid[];
  rows: Int[];
  output: Grid;
  blocks: Int;
  length: Int;
  areWeights: boolean;
  /** For one block, once it is spread. */
  room: Pointer;
}>(({ arrays: [input], rows, output, blocks, length, areWeights, room }, task) => {
  const row = input.at(...unravel(task, rows));
  repeat(blocks, (block) => {
    const target = output.at(task, block);
    spread(room, row.at(block, length), length);
    const { low, high } = rangeOf(room, length);
    const step = areWeights ? high.max(low.neg()).div(127) : high.sub(low).div(254);
    const inverse = step.like(1).div(step.atLeast(SMALLEST_STEP));
    // A whole number of steps, so that 0 stays 0.
    const middle = areWeights ? step.like(0) : high.add(low).mul(0.5).mul(inverse).round();
    const total = writeBytes(target.at(INT8_HEADER), room, length, (values) => values.mul(inverse), middle);
    target.storeLane(step);
    target.at(1).storeLane(step.mul(areWeights ? total : middle));
  });
});

/**
 * Each of four values becomes half their sum less itself. That is its own inverse, and keeps a common offset as it is.
 */
function spread(target: Pointer, source: Pointer, length: Int): void {
  range(0, length, SPREAD_SPAN, (start) => {
    SPREAD_STRIDES.forEach((stride, round) => {
      const [from, to] = [round === 0 ? source : target, target].map((array) => array.at(start));
      for (const places of foursApart(stride, 4)) {
        const [a, b, c, d] = places.map((place) => from.at(place).load());
        const half = a.add(b).add(c.add(d)).mul(0.5);
        for (const [index, value] of [a, b, c, d].entries()) to.at(places[index]).store(half.sub(value));
      }
    });
  });
}

/** Writes the weights that one row of words stands for, with their spreading undone. */
export function readBytesBack(target: View, words: View, length: number): void {
  const [values, steps, { buffer, byteOffset }] = [elementsOf(target), elementsOf(words), bytesOf(words)];
  for (let start = 0, word = 0; start < values.length; start += length, word += wordsOfBlock(length)) {
    const bytes = new Int8Array(buffer, byteOffset + 4 * (word + INT8_HEADER), length);
    for (let index = 0; index < length; index++) values[start + index] = steps[word] * bytes[index];
  }
  for (const places of FOURS) {
    for (let start = 0; start < values.length; start += SPREAD_SPAN) {
      const half = places.reduce((sum, place) => sum + values[start + place], 0) / 2;
      for (const place of places) values[start + place] = half - values[start + place];
    }
  }
}

/** The groups that cover a span, or every `step`th of them. */
function foursApart(stride: number, step: number): number[][] {
  const firsts = unrolled(SPREAD_SPAN / step, (index) => index * step).filter((place) => place % (4 * stride) < stride);
  return firsts.map((first) => unrolled(4, (index) => first + index * stride));
}

const FOURS = SPREAD_STRIDES.flatMap((stride) => foursApart(stride, 1));

const groupAt = (source: Pointer, index: Int): Vector[] =>
  unrolled(4, (part) =>
    source
      .at(index)
      .at(4 * part)
      .load(),
  );

/** It includes 0, and is NaN if any value is. */
function rangeOf(source: Pointer, length: Int): { low: Vector; high: Vector } {
  const [low, high, total] = unrolled(3, () => variable(Vector.splat("float32", 0)));
  range(0, length, VECTOR_BYTES, (index) => {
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
  inSteps: (values: Vector) => Vector,
  middle: Vector,
): Vector {
  const shift = middle.like(ROUNDER).sub(middle);
  const total = variable(Vector.splat("int32", 0));
  range(0, length, VECTOR_BYTES, (index) => {
    const [a, b, c, d] = groupAt(source, index).map((values) =>
      inSteps(values).add(shift).bitsAs("int32").sub(values.like(ROUNDER)),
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

/** From float32 with a dense last axis, to a temporary whose last axis holds the words of its blocks of `length`. */
export function roundedToBytes(input: View, length: number, areWeights: boolean): View {
  const { shape } = input.layout;
  const { arrays, rows, width } = alongRows([input], shape.length - 1);
  const [count, blocks, words] = [product(rows), width / length, wordsOfBlock(length)];
  const output = temporary("float32", [count, blocks, words]);
  roundingKernel(
    { arrays, rows, output: grid(output), blocks, length, areWeights, room: scratch("float32", length) },
    { tasks: count, work: 2 * count * width },
  );
  return relaid(output, rowMajor(shape.with(-1, blocks * words)));
}
