/** What the formats of integers share: each block of a row becomes a header of floats and then words of integers. */
import type { TypedArray } from "../../../core/dtype.js";
import { rowMajor } from "../../../core/layout.js";
import { product } from "../../../core/shape.js";
import { type View, withLayout } from "../../../core/view.js";
import { alongRows, type Grid, grid } from "../../../cpu/arguments.js";
import type { Arguments } from "../../../cpu/kernel.js";
import { HEADER_WORDS, type IntegerType, wordsOfBlock } from "../../../cpu/microkernel/contract.js";
import type { Workload } from "../../../cpu/pool.js";
import { bytesOf, elementsOf, temporary } from "../../../cpu/storage.js";
import { type Int, type Pointer, repeat, unravel, unrolled, type Vector } from "../../../cpu/wasm/index.js";
import { packUnconverted } from "./float32.js";
import type { WeightFormat, WeightShape } from "./format.js";

/** Adding it leaves a float's nearest whole number in the lowest bits. */
export const ROUNDER = 1.5 * 2 ** 23;
/** The values of `groupAt`. */
export const GROUP = 16;

/** A task is one row. */
export interface QuantizeParameters {
  input: Grid;
  rows: Int[];
  width: Int;
  /** `[rows, blocks, words]`. */
  output: Grid;
  length: Int;
}

export interface Quantizer {
  readonly type: IntegerType;
  /** The values of a block. It divides the channels. */
  readonly length: number;
  quantize(parameters: Arguments<QuantizeParameters>, workload: Workload, areWeights: boolean): void;
  /** Undoes, in a row that was read back, what `quantize` did before it rounded. */
  restore?(values: TypedArray): void;
}

export function blockwise({ channels, taps }: WeightShape, quantizer: Quantizer): WeightFormat {
  const blockDepth = wordsOfBlock(quantizer.type, quantizer.length);
  const depth = taps * (channels / quantizer.length) * blockDepth;
  return {
    microkernel: quantizer.type,
    dtype: "float32",
    depth,
    blockDepth,
    blockLength: quantizer.length,
    isFloat: false,
    pack: (job) => packUnconverted({ ...job, weights: quantized(job.weights, quantizer, true) }, blockDepth),
    prepareInput: (x) => quantized(x, quantizer, false),
    readRow(target, gather) {
      const words = temporary("float32", [depth]);
      gather(words);
      dequantize(elementsOf(target), words, quantizer);
    },
  };
}

/** Writes the weights that one row of words stands for. A block's first word is its scale. */
function dequantize(values: TypedArray, words: View, { type, length, restore }: Quantizer): void {
  const [scales, { buffer, byteOffset }] = [elementsOf(words), bytesOf(words)];
  const Integers = type === "int8" ? Int8Array : Int16Array;
  for (let start = 0, word = 0; start < values.length; start += length, word += wordsOfBlock(type, length)) {
    const integers = new Integers(buffer as ArrayBuffer, byteOffset + 4 * (word + HEADER_WORDS[type]), length);
    for (let index = 0; index < length; index++) values[start + index] = scales[word] * integers[index];
  }
  restore?.(values);
}

export function eachBlockOfRow(
  { input, rows, width, output, length }: QuantizeParameters,
  task: Int,
  quantize: (target: Pointer, source: Pointer) => void,
): void {
  const row = input.at(...unravel(task, rows));
  repeat(width.div(length), (block) => quantize(output.at(task, block), row.at(block, length)));
}

export const groupAt = (source: Pointer, index: Int): Vector[] =>
  unrolled(GROUP / 4, (part) =>
    source
      .at(index)
      .at(4 * part)
      .load(),
  );

/** From float32 with a dense last axis, to a temporary whose last axis holds the words of its blocks. */
function quantized(input: View, { type, length, quantize }: Quantizer, areWeights: boolean): View {
  const { shape } = input.layout;
  const { grids, rows, width } = alongRows([input], shape.length - 1);
  const [count, blocks, words] = [product(rows), width / length, wordsOfBlock(type, length)];
  const output = temporary("float32", [count, blocks, words]);
  const parameters = { input: grids[0], rows, width, output: grid(output), length };
  quantize(parameters, { tasks: count, work: 2 * count * width }, areWeights);
  return withLayout(output, rowMajor(shape.with(-1, blocks * words)));
}
