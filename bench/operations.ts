/** Races of single operations. Each runtime has a table with these names, and gets the same seeded inputs. */
import { writeFileSync } from "node:fs";
import { arange, randn, scope } from "ossicle/tensor";
import type { Runtime } from "./contender.ts";
import { workPath } from "./files.ts";
import { race } from "./race.ts";
import { JAX, ON_CPU, ON_GPU, TENSORFLOW } from "./runtimes/index.ts";

export interface OperationSettings {
  readonly name: string;
  /** Files of float32, with their shapes. */
  readonly inputs: readonly { path: string; shape: number[] }[];
  readonly dtype: "float32" | "float16" | "float64";
  readonly parameters: readonly number[];
}

interface Case {
  readonly name: OperationSettings["name"];
  readonly shapes: number[][];
  readonly dtype?: OperationSettings["dtype"];
  /** The axes of a permute, or a top-k's k and axis. */
  readonly parameters?: number[];
  readonly ascending?: boolean;
  readonly tolerance?: number;
}

const CUBE = [[64, 512, 512]];
const ROWS = [4096, 1024];
const ROUNDS = 11;

// biome-ignore format: one line for each case
const CASES: Record<string, Case> = {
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
  "softmax 4,096 x 1,024": { name: "softmax", shapes: [ROWS], tolerance: 1e-6 },
  "layerNorm 4,096 x 1,024": { name: "layerNorm", shapes: [ROWS, [1024], [1024]], tolerance: 1e-4 },
  "sum 4,096 x 1,024": { name: "sum", shapes: [ROWS], tolerance: 0.5 },
  "add 16 elements": { name: "add", shapes: [[16], [16]] },
};

/** Only PyTorch has these. A layer's weights are random, so its answers are not compared. With 1, it trains. */
// biome-ignore format: one line for each case
const SPEECH_CASES: Record<string, Case> = {
  "layer depthwise 1,024 x 375, 9 taps": { name: "depthwise1d", shapes: [[1, 1024, 375], [1024, 1, 9]], tolerance: 1e-4 },
  "layer depthwise 8 x 256 x 500, 31 taps": { name: "depthwise1d", shapes: [[8, 256, 500], [256, 1, 31]], tolerance: 1e-4 },
  "layer depthwise 256 x 500 x 64, 3 x 3": { name: "depthwise2d", shapes: [[1, 256, 500, 64], [256, 1, 3, 3]], tolerance: 1e-4 },
  "layer relativeAttention 8 x 375 x 128": { name: "relativeAttention", shapes: [[1, 8, 375, 128], [8, 749, 128]], tolerance: 1e-3 },
  "layer glu 375 x 2,048": { name: "glu", shapes: [[375, 2048]], tolerance: 1e-5 },
  "layer logMel 30 s": { name: "logMel", shapes: [[480_000]], tolerance: 1e-2 },
  "layer LSTM 200 x 1 x 256": { name: "LSTM", shapes: [[200, 1, 256]], tolerance: Infinity },
  "layer LSTM 100 x 16 x 512": { name: "LSTM", shapes: [[100, 16, 512]], tolerance: Infinity },
  "layer LSTM 100 x 16 x 512, training": { name: "LSTM", shapes: [[100, 16, 512]], parameters: [1], tolerance: Infinity },
  "layer GRU 100 x 16 x 512": { name: "GRU", shapes: [[100, 16, 512]], tolerance: Infinity },
  "layer MultiheadAttention 500 x 4 x 512": { name: "MultiheadAttention", shapes: [[500, 4, 512]], tolerance: Infinity },
  "layer BatchNorm 16 x 256 x 500": { name: "BatchNorm", shapes: [[16, 256, 500]], tolerance: 1e-4 },
  "layer BatchNorm 16 x 256 x 500, training": { name: "BatchNorm", shapes: [[16, 256, 500]], parameters: [1], tolerance: 1e-4 },
};

export const OPERATION_RACES = Object.fromEntries(
  Object.entries({ ...CASES, ...SPEECH_CASES }).map(([title, each]) => [
    title,
    () => raceOperation(each, [...ON_CPU, ...(each.dtype || title in SPEECH_CASES ? [] : [TENSORFLOW, JAX])]),
  ]),
);

export const GPU_OPERATION_RACES = Object.fromEntries(
  Object.entries({ ...CASES, ...SPEECH_CASES })
    .filter(([, { dtype }]) => dtype !== "float64")
    .map(([title, each]) => [title, () => raceOperation(each, ON_GPU)]),
);

async function raceOperation(
  { name, shapes, dtype = "float32", parameters = [], ascending, tolerance = 0 }: Case,
  runtimes: readonly Runtime[],
) {
  const inputs = shapes.map((shape, seed) => {
    const path = workPath(`input${seed}.f32`);
    const count = shape.reduce((a, b) => a * b);
    writeFileSync(
      path,
      scope(() => (ascending ? arange(count) : randn(shape, { seed })).data()),
    );
    return { path, shape };
  });
  const settings = { name, inputs, dtype, parameters } satisfies OperationSettings;
  const baseline = name === "permute" ? { label: "a plain copy", settings: { ...settings, name: "copy" } } : undefined;
  await race({ task: "operation", settings, runtimes, baseline, tolerance, rounds: ROUNDS });
}
