/**
 * A convolution of three taps and stride 2, with 7 products for three frames in place of 9. The middle tap sees the odd
 * inputs. The outer taps `a` and `c` slide over the even inputs `e`, where Winograd's F(3, 2) applies:
 *
 *     sum = (e1 + e2)(a + c) / 2        difference = (e2 - e1)(a - c) / 2
 *
 *     e0 a + e1 c = sum + difference + (e0 - e2) a
 *     e1 a + e2 c = sum - difference
 *     e2 a + e3 c = sum + difference + (e3 - e1) c
 *
 * A NaN thus reaches one frame more than it should, so the method is kept to loaded models, whose attention spreads it
 * anyway.
 */
import { Formula } from "../../../core/formula.js";
import { narrow } from "../../../core/layout.js";
import { ceilDiv, roundUp } from "../../../core/shape.js";
import { type View, withLayout } from "../../../core/view.js";
import { Grid, grid, pointer, scratch } from "../../../cpu/arguments.js";
import { kernel } from "../../../cpu/kernel.js";
import {
  ACTIVATION,
  type LayerActivation,
  type MicrokernelType,
  microkernel,
} from "../../../cpu/microkernel/contract.js";
import { temporary } from "../../../cpu/storage.js";
import { threadCount } from "../../../cpu/thread-count.js";
import { eachBlock, eachVector, type Int, mapRow, Pointer, repeat, unravel } from "../../../cpu/wasm/index.js";
import { mapInto } from "../../map/write.js";
import { COLUMNS_PER_CALL, type PackedWeights } from "../packed-weights.js";
import { WORK_PER_PRODUCT } from "./blocking.js";

/** With fewer, reading five sets of weights in place of three would cost more than it saves. */
const MIN_FRAMES = 144;
const MAX_TRIPLES_PER_TASK = 72;
/** The height of most tiles. */
const TRIPLE_STEP = 6;

const HALF_SUM = Formula.trace(2, (a, c) => a.add(c).mul(0.5));
const HALF_DIFFERENCE = Formula.trace(2, (a, c) => a.sub(c).mul(0.5));

const winogradKernel = kernel<{
  /** `[batch, groups, length or frames, channels or outputs]`. */
  signal: Grid;
  output: Grid;
  bias: Pointer | undefined;
  activation: LayerActivation | undefined;
  /** The panels of each tap, and of the outer ones' half sum and half difference. */
  a: Pointer;
  b: Pointer;
  c: Pointer;
  halfSum: Pointer;
  halfDifference: Pointer;
  tasks: Int[];
  frameCount: Int;
  framesPerTask: Int;
  channels: Int;
  outputs: Int;
  /** Scratch with a row for every triple: its transformed inputs, and its `difference`. */
  transformed: Pointer;
  differences: Pointer;
}>((parameters, task) => {
  const { signal, output, bias, activation, a, b, c, halfSum, halfDifference } = parameters;
  const { tasks, frameCount, framesPerTask, channels, outputs } = parameters;
  const [item, block] = unravel(task, tasks);
  const first = block.mul(framesPerTask);
  const frames = frameCount.sub(first).min(framesPerTask);
  const [x, y] = [signal.sub(item, 0).from(first.mul(2)), output.sub(item, 0).from(first)];
  const [transformed, differences] = [
    new Grid(parameters.transformed, [channels, 1]),
    new Grid(parameters.differences, [outputs, 1]),
  ];
  /** The frames at one position of their triples. */
  const everyThird = (phase: number): Grid => new Grid(y.at(phase), [outputs.mul(3), 1]);
  const triples = frames.ceilDiv(3);

  /** A last triple may lack inputs. They cancel in the frames that it has, so the last input is repeated. */
  function transformInputs(one: number, operation: "add" | "sub", other: number): Grid {
    repeat(triples, (triple) => {
      const [left, right] = [one, other].map((even) => x.at(triple.mul(3).add(even).min(frames).mul(2)));
      mapRow("float32", channels, transformed.at(triple), (lanes) => lanes.load(left)[operation](lanes.load(right)));
    });
    return transformed;
  }

  function multiply(
    rows: Grid,
    rowCount: Int,
    { panels, next }: { panels: Pointer; next: Pointer },
    sums: Grid,
    step: "set" | "add" | "last",
  ): void {
    eachBlock(outputs, COLUMNS_PER_CALL, (column, columnCount) => {
      const end = column.add(columnCount);
      microkernel({
        type: panels.dtype as MicrokernelType,
        rows: rows.start,
        rowStride: rows.strides[0],
        rowCount,
        panels: panels.at(column, channels),
        columnCount,
        depth: channels,
        sums: sums.at(0, column),
        sumRowStride: sums.strides[0],
        accumulate: Number(step !== "set"),
        bias: step === "last" ? bias?.at(column).address : undefined,
        activation: ACTIVATION[step === "last" && activation ? activation : "none"],
        prefetch: end.eq(outputs).select(next.address, panels.at(end, channels).address),
      });
    });
  }

  multiply(transformInputs(1, "add", 2), triples, { panels: halfSum, next: halfDifference }, everyThird(0), "set");
  multiply(transformInputs(2, "sub", 1), triples, { panels: halfDifference, next: a }, differences, "set");
  repeat(triples, (triple) => {
    // The frames that a last triple lacks are written to scratch.
    const [firstFrame, second, third] = [0, 1, 2].map((phase) => {
      const hasFrame = triple.mul(3).add(phase).lt(frames);
      return new Pointer(
        "float32",
        hasFrame.select(everyThird(phase).at(triple).address, differences.at(triple).address),
      );
    });
    eachVector("float32", outputs, (lanes) => {
      const [sum, difference] = [lanes.load(firstFrame), lanes.load(differences.at(triple))];
      lanes.store(second, sum.sub(difference));
      for (const row of [firstFrame, third]) lanes.store(row, sum.add(difference));
    });
  });
  multiply(transformInputs(0, "sub", 2), triples, { panels: a, next: c }, everyThird(0), "add");
  multiply(transformInputs(3, "sub", 1), frames.div(3), { panels: c, next: b }, everyThird(2), "add");
  multiply(new Grid(x.at(1), [channels.mul(2), 1]), frames, { panels: b, next: halfSum }, y, "last");
});

/** The views are those of `convolvePrepacked`. Each tap must be one block of the weights. */
export function suitsWinograd(output: View, signal: View, weights: PackedWeights, stride: number): boolean {
  const [, groups, frames, outputs] = output.layout.shape;
  const channels = signal.layout.shape[3];
  const { isFloat, depth, blockDepth } = weights.format;
  const hasThreeBlocks = blockDepth === channels && depth === 3 * channels;
  return (
    isFloat && hasThreeBlocks && stride === 2 && groups === 1 && outputs === weights.columns && frames >= MIN_FRAMES
  );
}

export function convolveWinograd(
  output: View,
  signal: View,
  weights: PackedWeights,
  { bias, activation }: { bias?: View; activation?: LayerActivation },
): void {
  const [batch, , frames, outputs] = output.layout.shape;
  const channels = weights.format.blockDepth;
  const size = channels * outputs;
  const taps = [0, 1, 2].map((tap) => withLayout(weights.panels, narrow(weights.panels.layout, 1, tap * size, size)));
  for (const formula of [HALF_SUM, HALF_DIFFERENCE].slice(weights.derived.length)) {
    const combined = temporary("float32", [1, size]);
    mapInto(combined, [taps[0], taps[2]], formula);
    combined.storage.retain();
    weights.derived.push(combined);
  }
  const blocks = roundUp(frames / 3 / MAX_TRIPLES_PER_TASK, threadCount());
  const triples = roundUp(frames / 3 / blocks, TRIPLE_STEP);
  const tasks = [batch, ceilDiv(frames, 3 * triples)];
  const [a, b, c, halfSum, halfDifference] = [...taps, ...weights.derived].map(pointer);
  winogradKernel(
    {
      signal: grid(signal),
      output: grid(output),
      bias: bias && pointer(bias),
      activation,
      a,
      b,
      c,
      halfSum,
      halfDifference,
      tasks,
      frameCount: frames,
      framesPerTask: 3 * triples,
      channels,
      outputs,
      transformed: scratch("float32", triples * channels),
      differences: scratch("float32", triples * outputs),
    },
    { tasks: batch * tasks[1], work: batch * frames * size * WORK_PER_PRODUCT },
  );
}
