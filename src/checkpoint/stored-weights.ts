import * as v from "valibot";
import { isFloat } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import type { Precision } from "../core/precision.js";
import { formatShape, type Shape, sameShape } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { throwIfCancelled } from "../core/supervision.js";
import { allocateOnCpu } from "../cpu/storage.js";
import { allocateOnGpu } from "../gpu/storage.js";
import { allocatePacked } from "../nn/packing.js";
import type { Factor, Weights } from "../nn/weights.js";
import { Tensor } from "../tensor/tensor.js";
import { readInto } from "./read-into.js";
import { findJson, type Repository, type StoredFile } from "./repository.js";
import { indexSafetensors, type StoredTensor } from "./safetensors.js";

export const WEIGHTS_FILE = "model.safetensors";
const CONCURRENT_READS = 4;

/** In order of preference. Each is one file, or shards that an index lists. */
const FORMATS = [
  { fileName: WEIGHTS_FILE, index: async (file: StoredFile) => (await indexSafetensors(file)).tensors },
  // Few models need the zip reader, so it is loaded when one does.
  {
    fileName: "pytorch_model.bin",
    index: async (file: StoredFile) => (await import("./pytorch.js")).indexPytorch(file),
  },
];

const ShardName = v.pipe(
  v.string(),
  v.regex(/^[^/\\:]+\.(safetensors|bin)$/, "Expected a file of weights in the same folder"),
);
const ShardIndex = v.object({ weight_map: v.record(v.string(), ShardName) });

export interface Loading {
  readonly signal?: AbortSignal;
  /** The GPU must be open. */
  readonly device?: Device;
  /** int8 is for the CPU. */
  readonly precision?: Precision;
}

/**
 * Builds a model on a repository's weights. `build` gets empty tensors, which are then filled straight from
 * the file. So every name and shape is checked before any is read, and weights that the model does not use never are.
 */
export async function loadWeights<Model>(
  repository: Repository,
  build: (weights: Weights) => Model,
  { signal, device = "cpu", precision = "float32" }: Loading = {},
): Promise<Model> {
  const index = await indexWeights(repository);
  const taken = new Map<Tensor, StoredTensor>();

  function allocate(shape: Shape, factor: Factor | undefined): Tensor {
    if (device === "cpu" && factor)
      return allocatePacked(shape, factor.groups, precision === "int8" && !factor.isDelicate ? "int8" : "float16");
    return new Tensor((device === "cpu" ? allocateOnCpu : allocateOnGpu)({ shape, dtype: "float32" }));
  }

  function take(name: string, shape: Shape, factor: Factor | undefined): Tensor {
    const stored = index.get(name);
    if (!stored) throw misfit(repository, `it has no ${name}`);
    if (!sameShape(stored.shape, shape)) {
      throw misfit(repository, `${name} has shape ${formatShape(stored.shape)}, not ${formatShape(shape)}`);
    }
    if (!stored.dtype || !isFloat(stored.dtype)) throw misfit(repository, `${name} is ${stored.typeName}, not a float`);
    const parameter = allocate(shape, factor);
    taken.set(parameter, stored);
    return parameter;
  }

  const under = (prefix: string): Weights => ({
    part: (name) => under(`${prefix}${name}.`),
    has: (name) => index.has(prefix + name),
    take: (name, shape, _, factor) => take(prefix + name, shape, factor),
  });

  try {
    const model = build(under(""));
    await fillAll(taken, signal);
    return model;
  } catch (error) {
    for (const parameter of taken.keys()) parameter.dispose();
    throw error;
  }
}

export async function indexWeights(repository: Repository): Promise<Map<string, StoredTensor>> {
  for (const { fileName, index } of FORMATS) {
    const whole = await repository.find(fileName);
    if (whole) return index(whole);
    const shards = await findJson(repository, `${fileName}.index.json`, ShardIndex);
    if (!shards) continue;
    const tensors = new Map<string, StoredTensor>();
    for (const shardName of new Set(Object.values(shards.weight_map))) {
      const shard = await repository.find(shardName);
      if (!shard) throw repository.lacks(shardName);
      for (const [name, stored] of await index(shard)) tensors.set(name, stored);
    }
    return tensors;
  }
  throw repository.lacks(FORMATS.map(({ fileName }) => fileName).join(" or "));
}

async function fillAll(parameters: Map<Tensor, StoredTensor>, signal?: AbortSignal): Promise<void> {
  const queue = parameters.entries();
  const readers = Array.from({ length: CONCURRENT_READS }, async () => {
    for (const [parameter, stored] of queue) {
      throwIfCancelled(signal);
      await readInto(parameter, stored);
    }
  });
  // Every read must end before a failure frees the memory that it writes to.
  await Promise.allSettled(readers);
  await Promise.all(readers);
}

function misfit(repository: Repository, problem: string): OssicleError {
  return new OssicleError(
    "BAD_CHECKPOINT",
    `The weights of ${repository.name} do not fit its config.json: ${problem}.`,
  );
}
