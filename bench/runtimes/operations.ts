/** Ossicle's side of the races of single operations. `reference/peer_operations.py` has the same names. */
import { chunk, interpolate, logMel, resample, stft } from "ossicle/audio";
import * as nn from "ossicle/nn";
import { monotonicAlign, quantize, sample } from "ossicle/sequence";
import { concat, fuse, noGrad, pad, rand, randn, type Tensor, tensor, tril, where } from "ossicle/tensor";

/** From the inputs and a case's parameters to the work that is timed. The caller opens a scope around each. */
type Setup = (inputs: Tensor[], parameters: readonly number[]) => () => Tensor;

const chain = fuse((a, b) => a.mul(b).add(0.5).sub(b).abs().sqrt());

// biome-ignore format: one line for each operation
const FUNCTIONS: Record<string, (inputs: Tensor[], parameters: readonly number[]) => Tensor> = {
  add: ([x, y]) => x.add(y),
  chain: ([x, y]) => chain(x, y),
  where: ([x, y]) => where(x.gt(0), x, y),
  ...Object.fromEntries((["exp", "sin", "tanh", "sigmoid", "silu", "gelu", "relu"] as const).map((name) => [name, ([x]: Tensor[]) => x[name]()])),
  toFloat16: ([x]) => x.cast("float16"),
  toFloat32: ([x]) => x.cast("float32"),
  copy: ([x]) => x.clone(),
  permute: ([x], axes) => x.permute(axes).contiguous(),
  concat: ([x, y], [axis]) => concat([x, y], axis),
  pad: ([x]) => pad(x, [3, 5]),
  flip: ([x]) => x.flip(-1).contiguous(),
  tril: ([x]) => tril(x),
  rand: ([x]) => rand(x.shape, { device: x.device }),
  randn: ([x]) => randn(x.shape, { device: x.device }),
  sum: ([x], [axis]) => x.sum(axis),
  max: ([x], [axis]) => x.max(axis),
  std: ([x], [axis]) => x.std(axis),
  logSumExp: ([x], [axis]) => x.logSumExp(axis),
  argmax: ([x], [axis]) => x.argmax(axis),
  cumsum: ([x], [axis]) => x.cumsum(axis),
  softmax: ([x], [axis]) => x.softmax(axis),
  logSoftmax: ([x], [axis]) => x.logSoftmax(axis),
  topk: ([x], [k, axis]) => x.topk(k, { axis }).values,
  sort: ([x]) => x.sort().values,
  matmul: ([x, y]) => x.matmul(y),
  inverse: ([x]) => x.inverse(),
  solve: ([x, y]) => x.solve(y),
  layerNorm: ([x, y, z]) => nn.layerNorm(x, y, z),
  attention: ([x], [causal]) => nn.attention(x, x, x, { causal: causal === 1 }),
  relativeAttention: ([x, y]) => nn.relativeAttention(x, x, x, y),
  conv1d: ([x, y], [stride]) => nn.conv1d(x, y, { stride }),
  conv2d: ([x, y], [stride]) => nn.conv2d(x, y, { stride, padding: 1 }),
  depthwise1d: ([x, y]) => nn.conv1d(x, y, { padding: "same", groups: y.size(0) }),
  depthwise2d: ([x, y]) => nn.conv2d(x, y, { stride: 2, padding: 1, groups: y.size(0) }),
  maxPool2d: ([x]) => nn.maxPool2d(x, 2),
  glu: ([x]) => nn.glu(x),
  stft: ([x], [nFft, hopLength]) => stft(x, { nFft, hopLength, window: "hann" }),
  logMel: ([x]) => logMel(x),
  resample: ([x]) => resample(x, 44_100, 16_000),
  interpolate: ([x], [length]) => interpolate(x, length),
  chunk: ([x]) => chunk(x, { size: 100, hop: 50, tail: "drop" }),
  quantize: ([x, y]) => quantize(x, y).indices,
  sample: ([x, y]) => sample(x, { uniforms: y, topP: 0.9 }),
  monotonicAlign: ([x]) => monotonicAlign(x).path,
};

/** These also take scattered indices into the second axis, one for each of the first or for each element. */
// biome-ignore format: one line for each operation
const INDEXED: Record<string, (x: Tensor, byRow: Tensor, byElement: Tensor) => Tensor> = {
  indexSelect: (x, byRow) => x.indexSelect(0, byRow),
  gather: (x, _, byElement) => x.gather(1, byElement),
  scatterAdd: (x, _, byElement) => x.scatterAdd(1, byElement, x),
  crossEntropy: (x, byRow) => nn.crossEntropy(x, byRow),
};

const LAYERS: Record<string, (x: Tensor) => nn.Module> = {
  LSTM: (x) => new nn.LSTM(x.size(-1), x.size(-1)),
  GRU: (x) => new nn.GRU(x.size(-1), x.size(-1)),
  MultiheadAttention: (x) => new nn.MultiheadAttention(x.size(-1), 8),
  BatchNorm: (x) => new nn.BatchNorm(x.size(1)),
  GroupNorm: (x) => new nn.GroupNorm(8, x.size(1)),
  Dropout: () => new nn.Dropout(0.1),
};

export function setupOf(name: string): Setup {
  if (name in FUNCTIONS) return (inputs, parameters) => () => FUNCTIONS[name](inputs, parameters);
  if (name in LAYERS) return ([x], [trains]) => stepOf(LAYERS[name](x), x, trains === 1);
  return ([x]) => {
    const scattered = Int32Array.from({ length: x.numel() }, (_, index) => (index * 7919) % Math.min(...x.shape));
    const byElement = tensor(scattered, { shape: x.shape, device: x.device });
    const byRow = byElement.flatten().narrow(0, 0, x.size(0));
    return () => INDEXED[name](x, byRow, byElement);
  };
}

/** A layer's forward pass, or that and its backward pass. */
function stepOf(layer: nn.Module, x: Tensor, trains: boolean): () => Tensor {
  if (x.device === "gpu") layer.toGpu();
  const forward = (): Tensor => [layer.train(trains).call(x)].flat()[0];
  if (!trains) return () => noGrad(forward);
  return () => {
    for (const parameter of layer.parameters()) parameter.grad = undefined;
    const output = forward();
    if (output.requiresGrad) output.backward(x);
    return output.detach();
  };
}
