/** PyTorch adds integers up in int64. Here they are int32, so a total that has wrapped is an error. */
import { type DType, isFloat } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import { Formula } from "../core/formula.js";
import { product } from "../core/shape.js";
import type { View } from "../core/view.js";
import { elementsOf } from "../cpu/storage.js";
import type { Argument } from "../gpu/argument.js";
import { FLAT, source } from "../gpu/arrays.js";
import { gpu } from "../gpu/device.js";
import { kernel } from "../gpu/kernel.js";
import { copyInto, mapInto, temporaryOnDeviceOf } from "./map/write.js";
import { type Op, onBothDevices } from "./op.js";

/** A total that has wrapped is off by a multiple of 2^32, which no rounding of the estimate hides. */
const HAS_WRAPPED = Formula.trace(2, (total, estimate) =>
  estimate
    .sub(total)
    .abs()
    .gt(2 ** 31),
);
const MAX_VALUE: Partial<Record<DType, number>> = { bool: 1, uint8: 255 };

const checkKernel = kernel<{ flags: Argument; isInRange: Argument }>(
  () => /* wgsl */ `
    fn each(index: i32) { _ = isInRange(flags(index)); }`,
);

/** Whether `count` values of a dtype can add up to more than int32 holds. */
export function mayOverflow(dtype: DType, count: number): boolean {
  return !isFloat(dtype) && count * (MAX_VALUE[dtype] ?? 2 ** 31) >= 2 ** 31;
}

/** `estimateInto` computes the totals again in floats. On the GPU, it is the next read that throws. */
export function checkTotals(operation: string, totals: View, estimateInto: (estimate: View) => void): void {
  const estimate = temporaryOnDeviceOf(
    totals,
    totals.storage.device === "cpu" ? "float64" : "float32",
    totals.layout.shape,
  );
  estimateInto(estimate);
  compare(operation, totals, estimate);
}

/** The same for totals and their estimates that are tensors. It gives the totals. */
export const checkedTotals: Op<{ name: string }> = {
  name: "checkedTotals",
  infer: ([{ shape, dtype }]) => [{ shape, dtype }],
  ...onBothDevices(([totals, estimate], [output], { name }) => {
    compare(name, totals, estimate);
    copyInto(output, totals);
  }),
};

function compare(operation: string, totals: View, estimate: View): void {
  const { shape } = totals.layout;
  const flags = temporaryOnDeviceOf(totals, "bool", shape);
  mapInto(flags, [totals, estimate], HAS_WRAPPED, "float32");
  const overflow = (): OssicleError =>
    new OssicleError("DTYPE_MISMATCH", `${operation}: the result does not fit int32. Cast to a float dtype first.`);
  if (flags.storage.device === "gpu") {
    const isInRange = gpu().indexCheck.within(`${operation} overflow`, 1, overflow);
    checkKernel({ flags: source(flags, FLAT), isInRange }, product(shape));
  } else if (elementsOf(flags).includes(1)) throw overflow();
}
