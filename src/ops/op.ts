import { type DType, isFloat } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import type { Layout } from "../core/layout.js";
import type { Device, Spec } from "../core/storage.js";
import type { View } from "../core/view.js";
import type { Tensor } from "../tensor/tensor.js";

/** An operation that computes new values. `Attrs` holds its arguments that are not tensors. */
export interface Op<Attrs> {
  readonly name: string;
  /** The outputs' shapes and dtypes. Every shape and dtype error is raised here, so all devices raise the same. */
  infer(inputs: readonly Spec[], attrs: Attrs): Spec[];
  /** Fills `outputs`, which are new, row-major and not all empty. Inputs may have any layout. */
  cpu(inputs: readonly View[], outputs: readonly View[], attrs: Attrs): void;
  gpu?(inputs: readonly View[], outputs: readonly View[], attrs: Attrs): void;
  readonly gradient?: Gradient<Attrs>;
  /** For the profile of an operation that is bound by arithmetic: what tells its uses apart, and its work. */
  arithmetic?(inputs: readonly Spec[], outputs: readonly Spec[]): { detail: string; flops: number };
}

/** An operation that shows its input's storage in another way, on any device. */
export interface ViewOp<Attrs> {
  readonly name: string;
  layout(input: Layout, attrs: Attrs): Layout;
  readonly gradient: Gradient<Attrs>;
}

export interface Gradient<Attrs> {
  /** What `backward` reads, by position among the inputs followed by the outputs. */
  saves?(needed: readonly boolean[], attrs: Attrs): number[];
  /** One gradient for each needed input. The tape sums it over broadcast axes and casts it to the input's dtype. */
  backward(context: GradientContext<Attrs>): (Tensor | undefined)[];
}

export interface GradientContext<Attrs> {
  /** The gradient of each output. Of several outputs, one that the loss does not depend on has none. */
  readonly upstream: readonly Tensor[];
  /** Holds only the positions that `saves` named. */
  readonly saved: readonly Tensor[];
  readonly inputs: readonly Spec[];
  readonly needed: readonly boolean[];
  readonly attrs: Attrs;
  /** For operations that have no tensor method. */
  readonly apply: Apply;
}

/** `device` is for an operation without inputs. */
export type Apply = <Attrs>(op: Op<Attrs>, inputs: readonly Tensor[], attrs: Attrs, device?: Device) => Tensor[];

/** The kernels of an operation that is made of steps which run on either device. */
export function onBothDevices<Attrs>(run: Op<Attrs>["cpu"]): Required<Pick<Op<Attrs>, "cpu" | "gpu">> {
  return { cpu: run, gpu: run };
}

/** The float dtype that all inputs share. */
export function sharedFloatType(operation: string, inputs: readonly Spec[]): DType {
  const { dtype } = inputs[0];
  if (isFloat(dtype) && inputs.every((input) => input.dtype === dtype)) return dtype;
  const found = [...new Set(inputs.map((input) => input.dtype))].join(" and ");
  throw new OssicleError("DTYPE_MISMATCH", `${operation}: expected one float dtype, but got ${found}. Use cast().`);
}
