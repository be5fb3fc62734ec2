import { ceilDiv } from "../../../core/shape.js";
import { type Grid, grid, pointer } from "../../../cpu/arguments.js";
import { type Arguments, kernel } from "../../../cpu/kernel.js";
import { panelWidth } from "../../../cpu/microkernel/contract.js";
import type { Workload } from "../../../cpu/pool.js";
import { eachBlock, type Int, type Pointer } from "../../../cpu/wasm/index.js";
import { evenBlock } from "../cpu/blocking.js";
import { pack } from "../cpu/panels.js";
import type { PackJob, WeightFormat, WeightShape } from "./format.js";

export const PANEL_OUTPUTS = panelWidth("float32");
const MAX_BLOCK_DEPTH = 512;

/** It takes any weights. */
export function float32({ channels, taps }: WeightShape): WeightFormat {
  const blockDepth = evenBlock(channels * taps, MAX_BLOCK_DEPTH, PANEL_OUTPUTS);
  return {
    microkernel: "float32",
    dtype: "float32",
    depth: channels * taps,
    blockDepth,
    blockLength: blockDepth,
    isFloat: true,
    pack: (job) => packUnconverted(job, blockDepth),
    prepareInput: (x) => x,
    readRow: (target, gather) => gather(target),
  };
}

export interface PackParameters {
  weights: Grid;
  panels: Pointer;
  outputs: Int;
  columns: Int;
  firstColumn: Int;
  depth: Int;
  blockDepth: Int;
}

/** A task's work: one panel of each block. `convert` may put a block of weights into another form first. */
export function packPanel(
  { weights, panels, outputs, columns, firstColumn, depth, blockDepth }: PackParameters,
  task: Int,
  convert = (block: Grid, _extent: readonly Int[]): Grid => block,
): void {
  const output = task.mul(PANEL_OUTPUTS);
  eachBlock(depth, blockDepth, (start, length) => {
    const extent = [outputs.sub(output).min(PANEL_OUTPUTS), length];
    const block = convert(weights.from(output, start), extent);
    pack(panels.at(start, columns).at(firstColumn.add(output), length), block, extent);
  });
}

/** What a kernel around `packPanel` is launched with. */
export function packLaunch(job: PackJob, blockDepth: number): [Arguments<PackParameters>, Workload] {
  const [outputs, depth] = job.weights.layout.shape;
  return [
    { ...job, weights: grid(job.weights), panels: pointer(job.panels), outputs, depth, blockDepth },
    { tasks: ceilDiv(outputs, PANEL_OUTPUTS), work: 2 * outputs * depth },
  ];
}

const packKernel = kernel<PackParameters>(packPanel);

export function packUnconverted(job: PackJob, blockDepth: number): true {
  packKernel(...packLaunch(job, blockDepth));
  return true;
}
