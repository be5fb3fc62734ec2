/**
 * As in XNNPACK, the channels lie across the lanes, and an indirection buffer lists the taps of a window that fall within
 * the input. So there is no padded copy, and the inner loop has no bounds to check.
 */

import type { FloatType } from "../../core/dtype.js";
import { workingFloat } from "../../core/dtype.js";
import { ADD, IDENTITY } from "../../core/formula.js";
import { product } from "../../core/shape.js";
import { broadcastTo, type View } from "../../core/view.js";
import { type Grid, grid, scratch, type VectorFunction, vectorised } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { ACTIVATION, epilogueAlone, type LayerActivation, panelWidth } from "../../cpu/microkernel/contract.js";
import {
  eachVector,
  type Int,
  LANES,
  Lanes,
  Pointer,
  range,
  repeat,
  unravel,
  unrolled,
  Vector,
  variable,
  when,
} from "../../cpu/wasm/index.js";
import { temporaryCopy } from "../../ops/map/write.js";
import { splitEpilogue } from "../../ops/matmul/cpu/epilogue.js";
import type { DepthwiseAttrs } from "./window-axis.js";

/** The sums that stay in registers while the taps go by. */
const VECTORS_PER_PASS = 8;
const LINE = panelWidth("float32");

interface Parameters {
  type: FloatType;
  input: Grid;
  filters: Grid;
  output: Grid;
  extras: Grid[];
  epilogue: VectorFunction;
  /** What the microkernel then applies, on its wider vectors. */
  activation: LayerActivation | undefined;
  /** Batch, rows, columns. */
  windows: Int[];
  channels: Int;
  /** Each for the height, and for the width. */
  lengths: Int[];
  taps: Int[];
  strides: Int[];
  dilations: Int[];
  paddings: Int[];
  upsamplings: (Int | undefined)[];
  /** Scratch: for each tap, the addresses of its input and of its weights. */
  indirection: Pointer;
}

const depthwiseKernel = kernel<Parameters>((parameters, task) => {
  const { type, input, filters, output, extras, epilogue, activation, windows, channels, indirection } = parameters;
  const [item, ...position] = unravel(task, windows);
  const end = variable(0);
  eachTap(parameters, 0, position[0], (row, y) =>
    eachTap(parameters, 1, position[1], (column, x) => {
      indirection.at(end).storeInt(input.at(item, y, x).address);
      indirection
        .at(end)
        .at(1)
        .storeInt(filters.at(item, row, column).address);
      end.set(end.add(2));
    }),
  );

  const [target, ...addends] = [output, ...extras].map((array) => array.row(item, ...position));
  function convolve(group: readonly Lanes[]): void {
    const sums = group.map(() => variable(Vector.splat(type, 0)));
    range(0, end, 2, (entry) => {
      const [values, weights] = unrolled(2, (at) => new Pointer(input.dtype, indirection.at(entry).at(at).loadInt()));
      for (const [index, lanes] of group.entries())
        sums[index].set(sums[index].add(lanes.load(values).mul(lanes.load(weights))));
    });
    for (const [index, lanes] of group.entries())
      lanes.store(
        target,
        epilogue((operand) => (operand === 0 ? sums[index] : lanes.load(addends[operand - 1]))),
      );
  }
  const step = VECTORS_PER_PASS * LANES[type];
  const whole = channels.roundDown(step);
  range(0, whole, step, (first) =>
    convolve(unrolled(VECTORS_PER_PASS, (at) => new Lanes(type, first, at * LANES[type]))),
  );
  eachVector(type, channels, (lanes) => convolve([lanes]), whole);
  if (activation) epilogueAlone(target.start, channels.div(LINE), undefined, ACTIVATION[activation]);
});

/** Visits the taps of one window that fall on an element of the input. */
function eachTap(parameters: Parameters, axis: number, window: Int, visit: (tap: Int, index: Int) => void): void {
  const { lengths, taps, strides, dilations, paddings, upsamplings } = parameters;
  const [start, upsampling] = [window.mul(strides[axis]).sub(paddings[axis]), upsamplings[axis]];
  repeat(taps[axis], (tap) => {
    const upsampled = start.add(tap.mul(dilations[axis]));
    const index = upsampling ? upsampled.div(upsampling) : upsampled;
    const isWithin = upsampled.gt(-1).and(index.lt(lengths[axis]));
    when(upsampling ? isWithin.and(index.mul(upsampling).eq(upsampled)) : isWithin, () => visit(tap, index));
  });
}

/** All are `[batch, height, width, channels]`, or broadcast to that. */
export function depthwiseInto(
  output: View,
  x: View,
  filters: View,
  extras: readonly View[],
  attrs: DepthwiseAttrs,
): void {
  const { axes, epilogue = IDENTITY } = attrs;
  const [{ shape }, type] = [output.layout, workingFloat(output.dtype)];
  const dense = (view: View): View => (view.layout.strides[3] === 1 ? view : temporaryCopy(view));
  const [windows, taps] = [shape.slice(0, 3), filters.layout.shape.slice(1, 3)];
  const addends = extras.map((extra) => broadcastTo(extra, shape));
  const split = splitEpilogue(addends, attrs);
  const fillsLines = output.dtype === "float32" && shape[3] % LINE === 0;
  const activation = fillsLines && !split.epilogue ? split.activation : undefined;
  depthwiseKernel(
    {
      type,
      input: grid(dense(x)),
      filters: grid(broadcastTo(dense(filters), [shape[0], ...taps, shape[3]])),
      output: grid(output),
      extras: addends.map((addend) => grid(addend)),
      epilogue: vectorised(activation ? (split.bias ? ADD : IDENTITY) : epilogue, type),
      activation,
      windows,
      channels: shape[3],
      lengths: x.layout.shape.slice(1, 3),
      taps,
      strides: axes.map(({ stride }) => stride),
      dilations: axes.map(({ dilation }) => dilation),
      paddings: axes.map(({ padding }) => padding),
      upsamplings: axes.map(({ upsampling = 1 }) => (upsampling > 1 ? upsampling : undefined)),
      indirection: scratch("int32", 2 * product(taps)),
    },
    { tasks: product(windows), work: (product(shape) * (2 + product(taps))) / 2 },
  );
}
