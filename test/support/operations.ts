import { chunk } from "ossicle/audio";
import { attention, conv1d, layerNorm, linear } from "ossicle/nn";
import { concat, fuse, pad, stack, where } from "ossicle/tensor";

/** The twin of the table in reference/fixtures.py. */
export const OPERATIONS = {
  linear: (x, weight, bias) => linear(x, weight, { bias }),
  linearGeluResidual: (x, weight, bias, residual) => linear(x, weight, { bias, activation: "gelu", residual }),
  gelu: (x) => x.mul(3).gelu(),
  layerNorm: (x, weight, bias) => layerNorm(x.add(5), weight, bias),
  sum: (x) => x.sum(),
  sumAxis: (x) => x.sum(1),
  sumAxesKept: (x) => x.sum([0, 2], { keepDims: true }),
  mean: (x) => x.mean(-1),
  max: (x) => x.max(1),
  min: (x) => x.min([0, 2]),
  prod: (x) => x.mul(x.gt(-1)).prod(1),
  variance: (x) => x.variance(1),
  logSumExp: (x) => x.mul(9).logSumExp([0, 1], { keepDims: true }),
  softmax: (x) => x.mul(3).softmax(),
  softmaxMiddle: (x) => x.softmax(1),
  logSoftmax: (x) => x.mul(3).logSoftmax(),
  log: (x) => x.abs().add(0.1).log(),
  sinCos: (a, b) => a.mul(4).sin().mul(b.mul(4).cos()),
  tanh: (x) => x.mul(2).tanh(),
  sigmoid: (x) => x.mul(4).sigmoid(),
  clamp: (x, low, high) => x.clamp(low, high).add(x.relu().clamp(0).clamp(null, 0.5)),
  whereStack: (a, b) => stack([where(a.gt(b), a, b.mul(2)), a], -1),
  matmul: (a, b) => a.matmul(b),
  fused: fuse((a, b) => a.mul(b).add(0.5).gelu().div(b.abs().add(1).sqrt()).sub(a.maximum(b).exp().erf())),
  views: (x) => x.permute([2, 0, 1]).slice([1, null, 2], null, [2]).reshape([5, -1]).expand([2, 5, 25]).mul(2),
  concatPad: (a, b) => pad(concat([a, b], 1), [1, 2, 3, 0], { value: 0.5 }),
  chunk: (x) => chunk(x, { size: 5, hop: 3 }),
  conv1d: (x, weight, bias) => conv1d(x, weight, { bias, stride: 2, activation: "gelu" }),
  conv1dGrouped: (x, weight) => conv1d(x, weight, { padding: 4, groups: 3 }),
  attention: (query, key, value) => attention(query, key, value),
};
