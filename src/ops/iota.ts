import { isRowMajor, type Layout } from "../core/layout.js";
import { ceilDiv, product } from "../core/shape.js";
import { type View, withLayout } from "../core/view.js";
import { pointer } from "../cpu/arguments.js";
import { kernel } from "../cpu/kernel.js";
import { eachVector, type Int, type Lanes, laneNumbers, type Pointer, Vector } from "../cpu/wasm/index.js";
import { FLAT, target } from "../gpu/arrays.js";
import { kernel as gpuKernel } from "../gpu/kernel.js";
import { copyInto, temporaryBeside } from "./map/write.js";
import { type Op, onBothDevices } from "./op.js";

const BLOCK = 8192;

/** The place in its storage of each element of a layout. For a row-major one, that is 0, 1, 2 and so on. */
export const iota: Op<Layout> = {
  name: "iota",
  infer: (_, { shape }) => [{ shape, dtype: "int32" }],
  ...onBothDevices((_, [output], layout) => {
    if (layout.offset === 0 && isRowMajor(layout)) return countInto(output);
    const reaches = layout.shape.map((size, axis) => Math.max((size - 1) * layout.strides[axis], 0));
    const numbers = temporaryBeside(output, "int32", [reaches.reduce((a, b) => a + b, layout.offset + 1)]);
    countInto(numbers);
    copyInto(output, withLayout(numbers, layout));
  }),
};

const countKernel = kernel<{ output: Pointer; count: Int }>(({ output, count }, task) => {
  const start = task.mul(BLOCK);
  const write = (lanes: Lanes): void => lanes.store(output, Vector.fromInt(lanes.index).add(laneNumbers("int32")));
  eachVector("int32", count.min(start.add(BLOCK)), write, start);
});

const countOnGpu = gpuKernel(() => /* wgsl */ "fn each(index: i32) { setOutput(index, index); }");

function countInto(output: View): void {
  const count = product(output.layout.shape);
  if (output.storage.device === "gpu") countOnGpu({ output: target(output, FLAT) }, count);
  else countKernel({ output: pointer(output), count }, { tasks: ceilDiv(count, BLOCK), work: count });
}
