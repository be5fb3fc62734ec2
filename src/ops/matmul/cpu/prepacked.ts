/** GEMM with prepacked weights as B. The activations are A and C, so they are read and written in place. */

import { IDENTITY } from "../../../core/formula.js";
import { ceilDiv, product } from "../../../core/shape.js";
import { broadcastTo, mergedLeading, repeated, type View, withLayout } from "../../../core/view.js";
import { Grid, grid, scratch, type VectorFunction, vectorised } from "../../../cpu/arguments.js";
import { blockOfTask } from "../../../cpu/blocks.js";
import { kernel } from "../../../cpu/kernel.js";
import {
  ACTIVATION,
  type LayerActivation,
  type MicrokernelType,
  microkernel,
} from "../../../cpu/microkernel/contract.js";
import { eachBlock, type Int, type Pointer } from "../../../cpu/wasm/index.js";
import { mapBlock } from "../../map/map.cpu.js";
import { rowMajorView, temporaryCopy } from "../../map/write.js";
import { COLUMNS_PER_CALL, type PackedWeights } from "../packed-weights.js";
import type { ProductAttrs } from "../product.js";
import { evenBlock, rowsPerTask, WORK_PER_PRODUCT } from "./blocking.js";
import { splitEpilogue } from "./epilogue.js";
import { convolveWinograd, suitsWinograd } from "./winograd.js";

/** Each block of rows streams all the weights, so blocks are as tall as leaves every thread a few tasks. */
const ROWS_PER_TASK = { min: 96, max: 384 };
/** With so few rows a call to the microkernel is short, so it takes enough columns for so many elements. */
const FEW_ROWS = { count: 8, elementsPerCall: 2 ** 15 };

const prepackedKernel = kernel<{
  type: MicrokernelType;
  /** Each has the batch axes first. The panels then have one axis, and the others two. */
  rows: Grid;
  panels: Grid;
  output: Grid;
  /** The epilogue, as far as the microkernel does it. */
  bias: Grid | undefined;
  activation: LayerActivation | undefined;
  /** The rest of it. */
  extras: Grid[];
  epilogue: VectorFunction | undefined;
  tasks: Int[];
  plane: Int[];
  block: Int[];
  columns: Int;
  depth: Int;
  blockDepth: Int;
  /** Scratch for the sums, where whole panels do not fit in the output. */
  paddedSums: Pointer | undefined;
}>((parameters, task) => {
  const { type, rows, panels, output, bias, activation, extras, epilogue } = parameters;
  const { tasks, plane, block, columns, depth, blockDepth, paddedSums } = parameters;
  const { outer, corner, extent, blockOf } = blockOfTask(task, tasks, plane, block);
  const sums = paddedSums ? new Grid(paddedSums, [block[1], 1]) : blockOf(output);
  const panelsAt = (start: Int, column: Int): Pointer =>
    panels
      .at(...outer)
      .at(start, columns)
      .at(column, depth.sub(start).min(blockDepth));

  eachBlock(depth, blockDepth, (start, length) => {
    const next = start.add(length);
    const isLast = next.eq(depth);
    microkernel({
      type,
      rows: rows.at(...outer, corner[0]).at(start),
      rowStride: rows.strides[outer.length],
      rowCount: extent[0],
      panels: panelsAt(start, corner[1]),
      columnCount: extent[1],
      depth: length,
      sums: sums.start,
      sumRowStride: sums.strides[0],
      accumulate: start.gt(0),
      bias: bias && isLast.select(blockOf(bias).start.address, 0),
      activation: activation ? isLast.select(ACTIVATION[activation], ACTIVATION.none) : ACTIVATION.none,
      prefetch: panelsAt(isLast.select(0, next), isLast.select(block[1], 0).add(corner[1])).address,
    });
  });
  if (epilogue) mapBlock("float32", blockOf(output), [sums, ...extras.map(blockOf)], extent, epilogue);
});

/**
 * `x` is `[..., channels]`, or with several groups `[..., groups, rows, channels]`. The results have outputs for
 * channels.
 */
export function multiplyPrepacked(
  output: View,
  x: View,
  weights: PackedWeights,
  extras: readonly View[],
  attrs: ProductAttrs,
): void {
  const input = weights.format.prepareInput(x.layout.strides.at(-1) === 1 ? x : temporaryCopy(x));
  const results = [output, ...extras.map((extra) => broadcastTo(extra, output.layout.shape))];
  if (weights.groups > 1) {
    launch(input, weights, results, attrs);
    return;
  }
  const views = mergedLeading([input, ...results], 1).map((view) =>
    view.layout.shape.length > 1 ? view : repeated(view, 0),
  );
  const [rows, ...grouped] = views.map((view) => repeated(view, view.layout.shape.length - 2));
  launch(rows, weights, grouped, attrs);
}

/**
 * `x` is `[batch, groups, length, channels]`, and the results, which are the output and then the extras, are
 * `[batch, groups, frames, outputs]`. With the channels last, each window is one run of memory.
 */
export function convolvePrepacked(
  results: readonly View[],
  x: View,
  weights: PackedWeights,
  attrs: ProductAttrs & { readonly stride: number; readonly areFrozen: boolean },
): void {
  const { stride, areFrozen } = attrs;
  const signal = weights.format.prepareInput(rowMajorView(x));
  const [output, ...extras] = results;
  const { bias, activation, epilogue } = splitEpilogue(extras, attrs);
  if (areFrozen && !epilogue && suitsWinograd(output, signal, weights, stride)) {
    convolveWinograd(output, signal, weights, { bias, activation });
    return;
  }
  const { shape, strides, offset } = signal.layout;
  const windows = {
    shape: [shape[0], shape[1], output.layout.shape[2], weights.format.depth],
    strides: [strides[0], strides[1], stride * shape[3], 1],
    offset,
  };
  launch(withLayout(signal, windows), weights, results, attrs);
}

/** The views are `[...batch, groups, rows, depth or outputs]`. */
function launch(rows: View, weights: PackedWeights, [output, ...extras]: readonly View[], attrs: ProductAttrs): void {
  const { columns, panels } = weights;
  const { microkernel: type, depth, blockDepth } = weights.format;
  const { shape } = output.layout;
  const [batch, plane] = [shape.slice(0, -2), shape.slice(-2)];
  const width =
    plane[0] <= FEW_ROWS.count
      ? evenBlock(plane[1], FEW_ROWS.elementsPerCall / blockDepth, COLUMNS_PER_CALL)
      : COLUMNS_PER_CALL;
  const block = [rowsPerTask(plane[0], product(batch) * ceilDiv(plane[1], width), ROWS_PER_TASK), width];
  const tasks = [...batch, ...plane.map((size, axis) => ceilDiv(size, block[axis]))];
  const { bias, activation, rest, epilogue } = splitEpilogue(extras, attrs);
  const fits = plane[1] === columns && output.layout.strides.at(-1) === 1;
  prepackedKernel(
    {
      type,
      rows: grid(rows, 0),
      panels: grid(broadcastTo(panels, [...batch, depth * columns]), 0),
      output: grid(output),
      bias: bias && grid(bias),
      activation,
      extras: rest.map((extra) => grid(extra)),
      epilogue: epilogue || !fits ? vectorised(epilogue ?? IDENTITY, "float32") : undefined,
      tasks,
      plane,
      block,
      columns,
      depth,
      blockDepth,
      paddedSums: fits ? undefined : scratch("float32", product(block)),
    },
    { tasks: product(tasks), work: product(shape) * (1 + depth * WORK_PER_PRODUCT) + product(batch) * depth * columns },
  );
}
