import { isFloat, type Precision } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import { formatShape, type Shape, sameShape } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { throwIfCancelled } from "../core/task-context.js";
import { allocateOnCpu } from "../cpu/storage.js";
import { allocateOnGpu } from "../gpu/storage.js";
import { allocatePacked } from "../nn/packing.js";
import type { Factor, Weights } from "../nn/weights.js";
import { Tensor } from "../tensor/tensor.js";
import { readInto } from "./read-into.js";
import type { Repository } from "./repository.js";
import type { StoredTensor } from "./safetensors.js";
import { indexWeights } from "./weight-files.js";
import { checkFitsInHeap, residentBytesOf } from "./weight-size.js";

const CONCURRENT_READS = 4;

export interface LoadWeightsOptions {
  readonly signal?: AbortSignal;
  /** The GPU must be open. */
  readonly device?: Device;
  /** int8 is for the CPU. */
  readonly precision?: Precision;
  /** Called with an estimate of the weights' bytes, before they are allocated. */
  readonly onSize?: (bytes: number) => void;
}

/**
 * Builds a model on a repository's weights. `build` gets empty tensors, which are then filled straight from
 * the file. So every name and shape is checked before any is read, and weights that the model does not use never are.
 * Its second argument gives the same weights on the CPU, for a part that is faster there.
 */
export async function loadWeights<Model>(
  repository: Repository,
  build: (weights: Weights, onCpu: Weights) => Model,
  { signal, device = "cpu", precision = "float32", onSize }: LoadWeightsOptions = {},
): Promise<Model> {
  if (device === "cpu") await checkFitsInHeap(repository, precision);
  const index = await indexWeights(repository);
  onSize?.(await residentBytesOf(index, precision));
  const taken = new Map<Tensor, StoredTensor>();

  function allocate(shape: Shape, factor: Factor | undefined, place: Device): Tensor {
    if (place === "cpu" && factor)
      return allocatePacked(shape, factor.groups, precision === "float32" || factor.isDelicate ? "float16" : precision);
    return new Tensor((place === "cpu" ? allocateOnCpu : allocateOnGpu)({ shape, dtype: "float32" }));
  }

  function take(name: string, shape: Shape, factor: Factor | undefined, place: Device): Tensor {
    const stored = index.get(name);
    if (!stored) throw mismatchError(repository, `it has no ${name}`);
    if (!sameShape(stored.shape, shape)) {
      throw mismatchError(repository, `${name} has shape ${formatShape(stored.shape)}, not ${formatShape(shape)}`);
    }
    if (!stored.dtype || !isFloat(stored.dtype))
      throw mismatchError(repository, `${name} is ${stored.typeName}, not a float`);
    const parameter = allocate(shape, factor, place);
    taken.set(parameter, stored);
    return parameter;
  }

  const under = (prefix: string, place: Device): Weights => ({
    part: (name) => under(`${prefix}${name}.`, place),
    has: (name) => index.has(prefix + name),
    take: (name, shape, _, factor) => take(prefix + name, shape, factor, place),
  });

  try {
    const model = build(under("", device), under("", "cpu"));
    await fillAll(taken, signal);
    return model;
  } catch (error) {
    for (const parameter of taken.keys()) parameter.dispose();
    throw error;
  }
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

function mismatchError(repository: Repository, problem: string): OssicleError {
  return new OssicleError(
    "BAD_CHECKPOINT",
    `The weights of ${repository.name} do not fit its config.json: ${problem}.`,
  );
}
