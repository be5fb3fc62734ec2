import { type Op, sharedFloatType } from "../op.js";
import { softmaxGradientInto, softmaxInto } from "./softmax.cpu.js";
import { softmaxGradientOnGpu, softmaxOnGpu } from "./softmax.gpu.js";

export const softmax = softmaxOp("softmax");
export const logSoftmax = softmaxOp("logSoftmax");

function softmaxOp(name: "softmax" | "logSoftmax"): Op<{ axis: number }> {
  const isLog = name === "logSoftmax";
  const infer: Op<unknown>["infer"] = (inputs) => [{ shape: inputs[0].shape, dtype: sharedFloatType(name, inputs) }];
  const inputGradient: Op<{ axis: number }> = {
    name,
    infer,
    cpu: ([g, y], [output], { axis }) => softmaxGradientInto(output, g, y, axis, isLog),
    gpu: ([g, y], [output], { axis }) => softmaxGradientOnGpu(output, g, y, axis, isLog),
  };
  return {
    name,
    infer,
    cpu: ([input], [output], { axis }) => softmaxInto(output, input, axis, isLog),
    gpu: ([input], [output], { axis }) => softmaxOnGpu(output, input, axis, isLog),
    gradient: {
      saves: () => [1],
      backward: ({ upstream: [g], saved: [, y], attrs, apply }) => apply(inputGradient, [g, y], attrs),
    },
  };
}
