import type { Tensor } from "../../tensor/tensor.js";
import { type Op, sharedFloatType } from "../op.js";
import { softmaxInto } from "./softmax.cpu.js";

const KEEP = { keepDims: true };

export const softmax = softmaxOp("softmax", (g, y, axis) => g.sub(g.mul(y).sum(axis, KEEP)).mul(y));
export const logSoftmax = softmaxOp("logSoftmax", (g, y, axis) => g.sub(y.exp().mul(g.sum(axis, KEEP))));

/** `gradient` gives the input's from the upstream gradient `g` and the result `y`. */
function softmaxOp(
  name: "softmax" | "logSoftmax",
  gradient: (g: Tensor, y: Tensor, axis: number) => Tensor,
): Op<{ axis: number }> {
  return {
    name,
    infer: (inputs) => [{ shape: inputs[0].shape, dtype: sharedFloatType(name, inputs) }],
    cpu: ([input], [output], { axis }) => softmaxInto(output, input, axis, name === "logSoftmax"),
    gradient: {
      saves: () => [1],
      backward: ({ upstream: [g], saved: [, y], attrs: { axis } }) => [gradient(g, y, axis)],
    },
  };
}
