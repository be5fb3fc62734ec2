/** The single operations that are raced. Each runtime has a table of these names, and gets the same seeded inputs. */

export interface Case {
  readonly name: string;
  readonly shapes: number[][];
  readonly dtype?: "float32" | "float16" | "float64";
  /** Such as an axis or a stride. A layer trains with 1. */
  readonly parameters?: number[];
  readonly ascending?: boolean;
  /** How far a peer's answer may be from ours. It is infinite where the weights or the results are random. */
  readonly tolerance?: number;
}

const CUBE = [[64, 512, 512]];
const ROWS = [4096, 1024];
const FEW_ROWS = [37, 301];

/** Every peer has these. */
// biome-ignore format: one line for each case
export const COMMON_CASES: Record<string, Case> = {
  "permute (0,2,1)": { name: "permute", shapes: CUBE, parameters: [0, 2, 1] },
  "permute (2,1,0)": { name: "permute", shapes: CUBE, parameters: [2, 1, 0] },
  "permute (0,2,1) float16": { name: "permute", shapes: CUBE, parameters: [0, 2, 1], dtype: "float16" },
  "permute (2,1,0) float16": { name: "permute", shapes: CUBE, parameters: [2, 1, 0], dtype: "float16" },
  "permute (0,2,1) float64": { name: "permute", shapes: CUBE, parameters: [0, 2, 1], dtype: "float64" },
  "permute (2,1,0) float64": { name: "permute", shapes: CUBE, parameters: [2, 1, 0], dtype: "float64" },
  "topk 64 x 50,257, k = 50": { name: "topk", shapes: [[64, 50_257]], parameters: [50, 1] },
  "topk 4,096 x 1,024, k = 8": { name: "topk", shapes: [ROWS], parameters: [8, 1] },
  "topk 4,096 x 1,024, k = 512": { name: "topk", shapes: [ROWS], parameters: [512, 1] },
  "topk 1 x 10 million, k = 1,000": { name: "topk", shapes: [[1, 1e7]], parameters: [1000, 1] },
  "topk 1 x 10 million, k = 5 million": { name: "topk", shapes: [[1, 1e7]], parameters: [5e6, 1] },
  "topk 1 x 10 million ascending, k = 1,000": { name: "topk", shapes: [[1, 1e7]], parameters: [1000, 1], ascending: true },
  "topk 64 x 1,024 x 64 by the middle, k = 8": { name: "topk", shapes: [[64, 1024, 64]], parameters: [8, 1] },
  "matmul 1024³": { name: "matmul", shapes: [[1024, 1024], [1024, 1024]], tolerance: 1e-3 },
  "matmul 499 x 768 x 3072": { name: "matmul", shapes: [[499, 768], [768, 3072]], tolerance: 1e-3 },
  "matmul 1024³ float64": { name: "matmul", shapes: [[1024, 1024], [1024, 1024]], dtype: "float64", tolerance: 1e-4 },
  "chain of five on 4 million": { name: "chain", shapes: [[4e6], [4e6]], tolerance: 1e-3 },
  "softmax 4,096 x 1,024": { name: "softmax", shapes: [ROWS], parameters: [1], tolerance: 1e-6 },
  "layerNorm 4,096 x 1,024": { name: "layerNorm", shapes: [ROWS, [1024], [1024]], tolerance: 1e-4 },
  "sum 4,096 x 1,024": { name: "sum", shapes: [ROWS], tolerance: 0.5 },
  "add 16 elements": { name: "add", shapes: [[16], [16]] },
};

/** Those that are raced on a large and a small matrix: a name, how many inputs, the tolerance, and any parameters. */
// biome-ignore format: one line for each family
const ON_MATRICES: Record<string, [name: string, inputs: number, tolerance: number, ...parameters: number[]]> = {
  add: ["add", 2, 0], where: ["where", 2, 0], relu: ["relu", 1, 0],
  exp: ["exp", 1, 1e-4], sin: ["sin", 1, 1e-6], tanh: ["tanh", 1, 1e-6],
  sigmoid: ["sigmoid", 1, 1e-6], silu: ["silu", 1, 1e-5], gelu: ["gelu", 1, 1e-5],
  "cast to float16": ["toFloat16", 1, 0], rand: ["rand", 1, Infinity], randn: ["randn", 1, Infinity],
  concat: ["concat", 2, 0, 1], pad: ["pad", 1, 0], flip: ["flip", 1, 0], tril: ["tril", 1, 0],
  "sum of columns": ["sum", 1, 1e-3, 0], "max of rows": ["max", 1, 0, 1], "std of columns": ["std", 1, 1e-5, 0],
  "argmax of rows": ["argmax", 1, 0, 1], "argmax of columns": ["argmax", 1, 0, 0],
  "cumsum of rows": ["cumsum", 1, 1e-3, 1], "cumsum of columns": ["cumsum", 1, 1e-2, 0],
  "softmax of columns": ["softmax", 1, 1e-6, 0], logSoftmax: ["logSoftmax", 1, 1e-5, 1], logSumExp: ["logSumExp", 1, 1e-5, 1],
  sort: ["sort", 1, 0], indexSelect: ["indexSelect", 1, 0], gather: ["gather", 1, 0], scatterAdd: ["scatterAdd", 1, 1e-5],
  crossEntropy: ["crossEntropy", 1, 1e-4], Dropout: ["Dropout", 1, Infinity, 1],
};

/** Only PyTorch has these. */
// biome-ignore format: one line for each case
export const OTHER_CASES: Record<string, Case> = {
  ...Object.fromEntries(Object.entries(ON_MATRICES).flatMap(([title, [name, inputs, tolerance, ...parameters]]) =>
    [ROWS, FEW_ROWS].map((shape) => [`${title} ${shape.map((size) => size.toLocaleString("en")).join(" x ")}`, { name, shapes: new Array(inputs).fill(shape), tolerance, parameters }]),
  )),
  "cast from float16 4,096 x 1,024": { name: "toFloat32", shapes: [ROWS], dtype: "float16" },
  "matmul 37 x 301 x 53": { name: "matmul", shapes: [FEW_ROWS, [301, 53]], tolerance: 1e-3 },
  "matmul 1 x 1,024 x 4,096": { name: "matmul", shapes: [[1, 1024], [1024, 4096]], tolerance: 1e-3 },
  "matmul 96 of 99 x 64 x 99": { name: "matmul", shapes: [[96, 99, 64], [96, 64, 99]], tolerance: 1e-3 },
  "inverse 700 x 700": { name: "inverse", shapes: [[700, 700]], dtype: "float64", tolerance: 1e-4 },
  "inverse 700 x 700, float32": { name: "inverse", shapes: [[700, 700]], tolerance: 0.1 },
  "solve 500 of 9 x 9": { name: "solve", shapes: [[500, 9, 9], [500, 9, 2]], dtype: "float64", tolerance: 1e-3 },
  "layerNorm 37 x 301": { name: "layerNorm", shapes: [FEW_ROWS, [301], [301]], tolerance: 1e-4 },
  "attention 8 x 1,500 x 64": { name: "attention", shapes: [[1, 8, 1500, 64]], parameters: [0], tolerance: 1e-4 },
  "attention 12 x 99 x 64": { name: "attention", shapes: [[1, 12, 99, 64]], parameters: [0], tolerance: 1e-4 },
  "attention 8 x 1,000 x 64, causal": { name: "attention", shapes: [[1, 8, 1000, 64]], parameters: [1], tolerance: 1e-4 },
  "conv1d 512 x 3,000 to 512, 3 taps, stride 2": { name: "conv1d", shapes: [[1, 512, 3000], [512, 512, 3]], parameters: [2], tolerance: 1e-3 },
  "conv1d 4 x 48 x 301 to 48, 5 taps": { name: "conv1d", shapes: [[4, 48, 301], [48, 48, 5]], parameters: [1], tolerance: 1e-3 },
  "conv2d 8 x 64 x 56 x 56 to 64, 3 x 3": { name: "conv2d", shapes: [[8, 64, 56, 56], [64, 64, 3, 3]], parameters: [1], tolerance: 1e-3 },
  "conv2d 1,000 x 128 to 256, 3 x 3, stride 2": { name: "conv2d", shapes: [[1, 1, 1000, 128], [256, 1, 3, 3]], parameters: [2], tolerance: 1e-4 },
  "maxPool2d 8 x 64 x 112 x 112": { name: "maxPool2d", shapes: [[8, 64, 112, 112]] },
  "GroupNorm 16 x 256 x 500": { name: "GroupNorm", shapes: [[16, 256, 500]], tolerance: 1e-4 },
  "stft 30 s, 400 by 160": { name: "stft", shapes: [[480_000]], parameters: [400, 160], tolerance: 1e-3 },
  "stft 1 s, 2,048 by 512": { name: "stft", shapes: [[44_100]], parameters: [2048, 512], tolerance: 1e-3 },
  "interpolate 8 x 256 x 1,000 to 2,300": { name: "interpolate", shapes: [[8, 256, 1000]], parameters: [2300], tolerance: 1e-2 },
  "chunk 8 x 3,000 x 80": { name: "chunk", shapes: [[8, 3000, 80]] },
  "depthwise 1,024 x 375, 9 taps": { name: "depthwise1d", shapes: [[1, 1024, 375], [1024, 1, 9]], tolerance: 1e-4 },
  "depthwise 8 x 256 x 500, 31 taps": { name: "depthwise1d", shapes: [[8, 256, 500], [256, 1, 31]], tolerance: 1e-4 },
  "depthwise 256 x 500 x 64, 3 x 3": { name: "depthwise2d", shapes: [[1, 256, 500, 64], [256, 1, 3, 3]], tolerance: 1e-4 },
  "relativeAttention 8 x 375 x 128": { name: "relativeAttention", shapes: [[1, 8, 375, 128], [8, 749, 128]], tolerance: 1e-3 },
  "glu 375 x 2,048": { name: "glu", shapes: [[375, 2048]], tolerance: 1e-5 },
  "logMel 30 s": { name: "logMel", shapes: [[480_000]], tolerance: 1e-2 },
  "LSTM 200 x 1 x 256": { name: "LSTM", shapes: [[200, 1, 256]], tolerance: Infinity },
  "LSTM 100 x 16 x 512": { name: "LSTM", shapes: [[100, 16, 512]], tolerance: Infinity },
  "LSTM 100 x 16 x 512, training": { name: "LSTM", shapes: [[100, 16, 512]], parameters: [1], tolerance: Infinity },
  "GRU 100 x 16 x 512": { name: "GRU", shapes: [[100, 16, 512]], tolerance: Infinity },
  "MultiheadAttention 500 x 4 x 512": { name: "MultiheadAttention", shapes: [[500, 4, 512]], tolerance: Infinity },
  "BatchNorm 16 x 256 x 500": { name: "BatchNorm", shapes: [[16, 256, 500]], tolerance: 1e-4 },
  "BatchNorm 16 x 256 x 500, training": { name: "BatchNorm", shapes: [[16, 256, 500]], parameters: [1], tolerance: 1e-4 },
};
