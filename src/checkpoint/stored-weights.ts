import * as v from "valibot";
import { type DType, isFloat } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import { formatShape, type Shape, sameShape } from "../core/shape.js";
import { throwIfCancelled } from "../core/supervision.js";
import { allocateOnCpu, bytesOf } from "../cpu/storage.js";
import type { Weights } from "../nn/weights.js";
import { copyInto } from "../ops/map/map.cpu.js";
import { Tensor } from "../tensor/tensor.js";
import { findJson, type Repository } from "./repository.js";
import { indexSafetensors, type StoredTensor } from "./safetensors.js";

export const WEIGHTS_FILE = "model.safetensors";
const CONCURRENT_READS = 4;

const ShardName = v.pipe(
  v.string(),
  v.regex(/^[^/\\:]+\.safetensors$/, "Expected a .safetensors file in the same folder"),
);
const ShardIndex = v.object({ weight_map: v.record(v.string(), ShardName) });

/**
 * Builds a model on a repository's weights, as float32. `build` gets empty tensors, which are then filled straight from
 * the file. So every name and shape is checked before any is read, and weights that the model does not use never are.
 */
export async function loadWeights<Model>(
  repository: Repository,
  build: (weights: Weights) => Model,
  signal?: AbortSignal,
): Promise<Model> {
  const index = await indexWeights(repository);
  const taken = new Map<Tensor, StoredTensor>();

  function take(name: string, shape: Shape): Tensor {
    const stored = index.get(name);
    if (!stored) throw misfit(repository, `it has no ${name}`);
    if (!sameShape(stored.shape, shape)) {
      throw misfit(repository, `${name} has shape ${formatShape(stored.shape)}, not ${formatShape(shape)}`);
    }
    if (!stored.dtype || !isFloat(stored.dtype)) throw misfit(repository, `${name} is ${stored.typeName}, not a float`);
    const parameter = new Tensor(allocateOnCpu({ shape, dtype: "float32" }));
    taken.set(parameter, stored);
    return parameter;
  }

  const under = (prefix: string): Weights => ({
    part: (name) => under(`${prefix}${name}.`),
    has: (name) => index.has(prefix + name),
    take: (name, shape) => take(prefix + name, shape),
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
  const whole = await repository.find(WEIGHTS_FILE);
  if (whole) return (await indexSafetensors(whole)).tensors;
  const shards = await findJson(repository, `${WEIGHTS_FILE}.index.json`, ShardIndex);
  if (!shards) throw repository.lacks(WEIGHTS_FILE);
  const index = new Map<string, StoredTensor>();
  for (const shardName of new Set(Object.values(shards.weight_map))) {
    const shard = await repository.find(shardName);
    if (!shard) throw repository.lacks(shardName);
    for (const [name, stored] of (await indexSafetensors(shard)).tensors) index.set(name, stored);
  }
  return index;
}

async function fillAll(parameters: Map<Tensor, StoredTensor>, signal?: AbortSignal): Promise<void> {
  const queue = parameters.entries();
  const readers = Array.from({ length: CONCURRENT_READS }, async () => {
    for (const [parameter, stored] of queue) {
      throwIfCancelled(signal);
      await fill(parameter, stored);
    }
  });
  // Every read must end before a failure frees the memory that it writes to.
  await Promise.allSettled(readers);
  await Promise.all(readers);
}

async function fill(parameter: Tensor, { file, position, shape, dtype }: StoredTensor): Promise<void> {
  if (dtype === parameter.dtype) return file.read(bytesOf(parameter), position);
  using asStored = new Tensor(allocateOnCpu({ shape, dtype: dtype as DType }));
  await file.read(bytesOf(asStored), position);
  copyInto(parameter, asStored);
}

function misfit(repository: Repository, problem: string): OssicleError {
  return new OssicleError(
    "BAD_CHECKPOINT",
    `The weights of ${repository.name} do not fit its config.json: ${problem}.`,
  );
}
