import { isRowMajor, type Layout } from "../core/layout.js";
import { ceilDiv, product } from "../core/shape.js";
import { type View, withLayout } from "../core/view.js";
import { pointer } from "../cpu/arguments.js";
import { kernel } from "../cpu/kernel.js";
import { eachVector, type Int, type Lanes, laneNumbers, type Pointer, Vector } from "../cpu/wasm/index.js";
import { FLAT, target } from "../gpu/arrays.js";
import { kernel as gpuKernel } from "../gpu/kernel.js";
import { copyInto, temporaryOnDeviceOf } from "./map/write.js";
import { type Op, onBothDevices } from "./op.js";

const BLOCK = 8192;

/** The storage offset of each element of a layout. For a row-major one, that is 0, 1, 2 and so on. */
export const iota: Op<Layout> = {
  name: "iota",
  infer: (_, { shape }) => [{ shape, dtype: "int32" }],
  ...onBothDevices((_, [output], layout) => {
    if (layout.offset === 0 && isRowMajor(layout)) return arangeInto(output);
    const spans = layout.shape.map((size, axis) => Math.max((size - 1) * layout.strides[axis], 0));
    const numbers = temporaryOnDeviceOf(output, "int32", [spans.reduce((a, b) => a + b, layout.offset + 1)]);
    arangeInto(numbers);
    copyInto(output, withLayout(numbers, layout));
  }),
};

const arangeKernel = kernel<{ output: Pointer; count: Int }>(({ output, count }, task) => {
  const start = task.mul(BLOCK);
  const write = (lanes: Lanes): void => lanes.store(output, Vector.fromInt(lanes.index).add(laneNumbers("int32")));
  eachVector("int32", count.min(start.add(BLOCK)), write, start);
});

const arangeOnGpu = gpuKernel(() => /* wgsl */ "fn each(index: i32) { setOutput(index, index); }");

function arangeInto(output: View): void {
  const count = product(output.layout.shape);
  if (output.storage.device === "gpu") arangeOnGpu({ output: target(output, FLAT) }, count);
  else arangeKernel({ output: pointer(output), count }, { tasks: ceilDiv(count, BLOCK), work: count });
}
