import { chunk } from "ossicle/audio";
import {
  attention,
  BatchNorm,
  conv1d,
  conv2d,
  crossEntropy,
  Embedding,
  GRU,
  GroupNorm,
  glu,
  LSTM,
  layerNorm,
  linear,
  MultiheadAttention,
  maxPool2d,
  relativeAttention,
} from "ossicle/nn";
import { concat, eye, fuse, pad, stack, tensor, tril, triu, where } from "ossicle/tensor";
import { device } from "./device.ts";

const classes = (length, limit) => Int32Array.from({ length }, (_, index) => Math.floor(index ** 2 / 3) % limit);
const indices = (shape, limit) =>
  tensor(
    classes(
      shape.reduce((a, b) => a * b),
      limit,
    ),
    { shape, device },
  );

/** The options of a layer that takes these parameters. */
const given = (parameters) => ({ weights: { take: (name) => parameters[name] } });

/** The options of a layer whose parameters lie end to end in `flat`, in the order in which it asks for them. */
function parametersIn(flat) {
  let end = 0;
  const weights = {
    part: () => weights,
    take(_, shape) {
      const length = shape.reduce((a, b) => a * b);
      end += length;
      return flat
        .narrow(0, end - length, length)
        .div(2)
        .reshape(shape);
    },
  };
  return { weights };
}

const joined = (results) => concat(results.flat().map((each) => each.flatten()));

export const CPU_ONLY = ["inverse", "solve"];

// These tables are the twins of those in reference/operations.py.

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
  attentionCausal: (...inputs) => attention(...inputs, { causal: true, scale: 0.3 }),
  attentionBiased: (query, key, value, mask) => attention(query, key, value, { mask }),
  attentionMasked: (query, key, value) =>
    attention(query, key, value, { mask: query.slice(null, [0, 1]).lt(key.slice(null, 0)) }),
  conv1dDilated: (x, weight) => conv1d(x, weight, { stride: 3, dilation: 2 }),
  conv1dSame: (x, weight) => conv1d(x, weight, { padding: "same", dilation: 3 }),
  conv2d: (x, weight, bias) => conv2d(x, weight, { bias, padding: 1, activation: "relu" }),
  conv2dOdd: (x, weight) => conv2d(x, weight, { stride: [2, 3], padding: [0, 2], dilation: [2, 1], groups: 2 }),
  maxPool2d: (x) => maxPool2d(x.round().add(x).sub(x.detach()), 2),
  maxPool2dOdd: (x) => maxPool2d(x, [3, 5], { stride: [2, 1], padding: 1, dilation: [1, 2] }),
  groupNorm: (x, weight, bias) => new GroupNorm(2, 6, given({ weight, bias })).call(x),
  embedding: (weight) => new Embedding(7, 13, given({ weight })).call(indices([3, 5], 7)),
  crossEntropy: (x) => crossEntropy(x.mul(3), [...classes(13, 7)], { ignoreIndex: 3 }),
  crossEntropySmoothed: (x) => crossEntropy(x, indices([3, 5], 7), { reduction: "none", labelSmoothing: 0.1 }),
  crossEntropySoft: (x, p) => crossEntropy(x, p.softmax(1)),
  arithmetic: (a, b) => a.sub(b).div(b.abs().add(1)).add(a.minimum(b).neg()),
  pow: (a, b) => a.abs().add(0.5).pow(b).add(a.pow(2)).add(b.abs().add(1).pow(-1.5)),
  roots: (x) => x.abs().add(0.5).rsqrt().add(x.abs().add(1).reciprocal()).add(x.silu()),
  rounding: (x) => x.mul(x.floor().add(x.ceil().mul(2)).add(x.round().mul(4)).add(x.sign())),
  std: (x) => x.std([0, 2], { correction: 0 }),
  cumsum: (x) => x.cumsum(2).add(x.cumsum(0)),
  reduce: (x) => x.reduce((a, b) => a.exp().add(b.exp()).log(), 0.5, 0),
  topk: (x) => x.topk(3, { axis: 1 }).values,
  sort: (x) => x.sort().values,
  gather: (x) => x.gather(1, indices([4, 13, 3], 7)),
  indexSelect: (x) => x.indexSelect(-1, indices([13], 11)),
  scatterAdd: (x, values) => x.scatterAdd(0, indices([9, 6], 5), values),
  triangles: (x) => tril(x, -1).add(triu(x, 2).mul(2)).flip(0).maskedFill(x.slice(0).gt(0), 3),
  split: (x) => x.split(3, 1)[0].mul(x.split([6, 1], 1)[1]),
  inverse: (a) => a.add(eye(7, { dtype: a.dtype, device }).flip(0).mul(5)).inverse(),
  solve: (a, b) => a.add(eye(5, { dtype: a.dtype, device }).mul(5)).solve(b),
  inPlace(a, b) {
    const result = a.mul(2);
    const row = result.slice(1);
    result
      .slice(null, [2])
      .mul_(b.slice([2]))
      .sin_();
    result.slice(3).copy_(b);
    return result.add_(row).mul(row);
  },
  depthwise1d: (x, weight, bias, residual) =>
    conv1d(x, weight, { bias, padding: 4, groups: 37, activation: "silu", residual }),
  depthwise1dOdd: (x, weight) => conv1d(x, weight, { stride: 3, padding: 7, dilation: 2, groups: 5 }),
  depthwise2d: (x, weight, bias) => conv2d(x, weight, { bias, stride: 2, padding: 1, groups: 7 }),
  depthwise2dSame: (x, weight) => conv2d(x, weight, { padding: "same", dilation: [1, 3], groups: 5 }),
  glu: (x) => glu(x, 1),
  relativeAttention: (query, key, value, positions, contentBias, positionBias) =>
    relativeAttention(query, key, value, positions, { contentBias, positionBias }),
  multiheadAttention: (flat, query, key, attnMask) =>
    new MultiheadAttention(6, 3, parametersIn(flat)).call(query, key, key.mul(2), {
      attnMask,
      keyPaddingMask: indices([2, 7], 3).eq(2),
    }),
  multiheadSelfAttention: (flat, x) =>
    new MultiheadAttention(6, 2, { ...parametersIn(flat), bias: false, batchFirst: true }).call(x, x, x, {
      isCausal: true,
    }),
  batchNorm(x, weight, bias) {
    const [running_mean, running_var] = [0, 1].map((value) => bias.detach().map(() => value));
    const norm = new BatchNorm(5, { ...given({ weight, bias, running_mean, running_var }), momentum: 0.75 });
    return norm.call(x.mul(2).add(1)).add(norm.eval().call(x));
  },
  lstm: (flat, x, ...state) =>
    joined(new LSTM(3, 5, { ...parametersIn(flat), numLayers: 2, bidirectional: true }).call(x, state)),
  lstmUnbatched: (flat, x) => joined(new LSTM(3, 5, { ...parametersIn(flat), bias: false }).call(x)),
  gru: (flat, x, state) =>
    joined(new GRU(3, 5, { ...parametersIn(flat), numLayers: 2, batchFirst: true }).call(x, state)),
};

export const INTEGER_OPERATIONS = {
  add: (a, b) => a.add(b),
  sub: (a, b) => a.sub(b),
  mul: (a, b) => a.mul(b),
  div: (a, b) => a.div(b.add(1)),
  scale: (a) => a.mul(0.5),
  pow: (a, b) => a.pow(b.clamp(-2, 4)),
  negAbs: (a) => a.neg().abs(),
  sqrt: (a) => a.mul(a).sqrt(),
  extremes: (a, b) => a.maximum(b).add(a.minimum(b.slice(0))),
  compare: (a, b) => stack([a.eq(b), a.ne(b), a.lt(b), a.le(b), a.gt(b), a.ge(b)]),
  logic: (a, b) => stack([a.logicalAnd(b), a.logicalOr(b), a.logicalNot()]),
  where: (a, b) => where(a.gt(b.slice(0)), a, b),
  sum: (a) => a.sum(1),
  prod: (a) => a.prod(0),
  maxMin: (a) => stack([a.max(0), a.min(0)]),
  argmax: (a) => stack([a.argmax(1), a.argmin(1)]),
  anyAll: (a) => stack([a.any(0), a.all(0)]),
  cumsum: (a) => a.cumsum(0).add(a.cumsum(1)),
  sort: (a) => a.sort().indices,
  gather: (a) => a.gather(1, indices([3, 7], 5)),
  scatterAdd: (a, b) => a.scatterAdd(0, indices([3, 5], 3), b),
  concatPad: (a, b) => pad(concat([a, b]).transpose(0, 1), [1, 0], { value: 1 }),
  matmul: (a, b) => a.matmul(b.transpose(0, 1)),
  inPlace: (a, b) => a.clone().mul_(b).add_(b.slice(0)),
};
