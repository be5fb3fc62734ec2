/** Whole safetensors files, to and from tensors by name. */
import { openLocalFile, writeLocalFile } from "#host/checkpoint/local-file";
import { checkOptions, isPlainObject } from "../core/checks.js";
import { invalidArgument, OssicleError } from "../core/errors.js";
import { product } from "../core/shape.js";
import { allocateOnCpu, bytesOf, elementsOf } from "../cpu/storage.js";
import type { StateDict } from "../nn/state.js";
import { checkTensors } from "../tensor/handle.js";
import { keep, scope } from "../tensor/scope.js";
import { Tensor } from "../tensor/tensor.js";
import type { StoredFile } from "./repository.js";
import { encodeHeader, indexSafetensors, type StoredTensor } from "./safetensors.js";

/**
 * Every tensor of a safetensors file, from its path or its bytes, in the dtype that it is stored in. int64 becomes
 * int32. The caller owns them.
 *
 * @example
 * await saveSafetensors({ x: arange(3) }, "x.safetensors");
 * const { x } = await loadSafetensors("x.safetensors");
 * x; // [0, 1, 2]
 */
export async function loadSafetensors(source: string | URL | Uint8Array): Promise<StateDict> {
  const file = source instanceof Uint8Array ? inMemory(source) : await openLocalFile(source);
  const loaded: [string, Tensor][] = [];
  try {
    for (const [name, stored] of (await indexSafetensors(file)).tensors) {
      const isInt64 = stored.typeName === "I64";
      if (!stored.dtype && !isInt64) {
        throw new OssicleError("DTYPE_MISMATCH", `${name} in ${file.name} is ${stored.typeName}, which Ossicle lacks.`);
      }
      const tensor = new Tensor(allocateOnCpu({ shape: stored.shape, dtype: stored.dtype ?? "int32" }));
      loaded.push([name, tensor]);
      await (isInt64 ? readInt64AsInt32(tensor, name, stored) : file.read(bytesOf(tensor), stored.position));
    }
    return Object.fromEntries(loaded);
  } catch (error) {
    for (const [, tensor] of loaded) tensor.dispose();
    throw error;
  }
}

/**
 * Atomically writes tensors from either device as a safetensors file. They must not be changed in place until it is
 * done.
 *
 * @example
 * await saveSafetensors(new Linear(4, 2).stateDict(), "layer.safetensors", { metadata: { epoch: "3" } });
 */
export async function saveSafetensors(
  tensors: StateDict,
  path: string | URL,
  options: { metadata?: Record<string, string> } = {},
): Promise<void> {
  checkOptions("saveSafetensors", options, ["metadata"]);
  if (!isPlainObject(tensors)) throw invalidArgument("saveSafetensors: the tensors", "an object of tensors", tensors);
  checkTensors("saveSafetensors", Object.values(tensors));
  const { header, order } = encodeHeader(tensors, options.metadata ?? {});
  // Separate handles, so that the caller's scope may end while the file is written.
  const held = keep(scope(() => order.map((name) => tensors[name].detach().contiguous())));
  const versions = held.map(({ storage }) => storage.version);

  async function* pieces(): AsyncGenerator<Uint8Array> {
    yield header;
    for (const [index, tensor] of held.entries()) {
      yield await tensor.readBytes();
      if (tensor.storage.version === versions[index]) continue;
      throw new OssicleError("INVALID_ARGUMENT", `saveSafetensors: ${order[index]} changed meanwhile. Await the call.`);
    }
  }
  try {
    await writeLocalFile(path, pieces());
  } finally {
    for (const tensor of held) tensor.dispose();
  }
}

function inMemory(bytes: Uint8Array): StoredFile {
  return {
    name: "The safetensors data",
    size: bytes.length,
    remedy: "Pass all the bytes of the file",
    read: async (target, position) => target.set(bytes.subarray(position, position + target.length)),
  };
}

async function readInt64AsInt32(target: Tensor, name: string, { file, position, shape }: StoredTensor): Promise<void> {
  const wide = new BigInt64Array(product(shape));
  await file.read(new Uint8Array(wide.buffer), position);
  const outOfRange = wide.find((value) => value !== BigInt.asIntN(32, value));
  if (outOfRange !== undefined) {
    throw new OssicleError("DTYPE_MISMATCH", `${name} in ${file.name} holds ${outOfRange}, which does not fit int32.`);
  }
  elementsOf(target).set(Int32Array.from(wide, Number));
}
