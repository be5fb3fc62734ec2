import { type Op, sharedFloatType } from "../op.js";
import { softmaxInto } from "./softmax.cpu.js";

const KEEP = { keepDims: true };

export const softmax: Op<{ axis: number }> = {
  name: "softmax",
  infer: (inputs) => [{ shape: inputs[0].shape, dtype: sharedFloatType("softmax", inputs) }],
  cpu: ([input], [output], { axis }) => softmaxInto(output, input, axis, false),
  gradient: {
    saves: () => [1],
    backward: ({ upstream: [g], saved: [, y], attrs: { axis } }) => [g.sub(g.mul(y).sum(axis, KEEP)).mul(y)],
  },
};

export const logSoftmax: Op<{ axis: number }> = {
  name: "logSoftmax",
  infer: (inputs) => [{ shape: inputs[0].shape, dtype: sharedFloatType("logSoftmax", inputs) }],
  cpu: ([input], [output], { axis }) => softmaxInto(output, input, axis, true),
  gradient: {
    saves: () => [1],
    backward: ({ upstream: [g], saved: [, y], attrs: { axis } }) => [g.sub(y.exp().mul(g.sum(axis, KEEP)))],
  },
};
