/** The memory that a model's weights will take, from their files' headers. */
import { hasNativeMicrokernel } from "#host/cpu/microkernel/native";
import { maxBy, sum } from "../core/arrays.js";
import type { Precision } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import { product } from "../core/shape.js";
import { heap, megabytes } from "../cpu/heap.js";
import type { Repository } from "./repository.js";
import type { StoredTensor } from "./safetensors.js";
import { findWeightFiles, type WeightIndex } from "./weight-files.js";

const SAMPLED_WEIGHTS = 256;
/** The 13 mantissa bits that float32 has and float16 lacks. */
const LOST_BITS = 0x1fff;

/** Refuses a model that the heap cannot hold, before its weights are downloaded. */
export async function checkFitsInHeap(repository: Repository, precision: Precision): Promise<void> {
  const [{ files, index }, { capacity }] = [await findWeightFiles(repository, "preview"), heap()];
  // Upper bound: 16-bit weights that are widened to float32.
  if (2 * sum(files.map(({ size }) => size)) <= capacity) return;
  const tensors = await index();
  const needed = await residentBytesOf(tensors, precision);
  if (needed <= capacity) return;
  const inInt8 = await residentBytesOf(tensors, "int8");
  const remedy =
    inInt8 <= capacity
      ? `In the precision int8 (--precision int8) it needs ${megabytes(inInt8)}`
      : "Choose a smaller model";
  throw new OssicleError(
    "OUT_OF_MEMORY",
    `${repository.name} needs about ${megabytes(needed)} in ${precision}, but the heap holds ${megabytes(capacity)}. ${remedy}.`,
  );
}

/** It downloads only the headers. */
export async function previewResidentBytes(repository: Repository, precision: Precision): Promise<number> {
  return residentBytesOf(await (await findWeightFiles(repository, "preview")).index(), precision);
}

export async function residentBytesOf(index: WeightIndex, precision: Precision): Promise<number> {
  // Tied weights have several names.
  const tensors = [
    ...new Map(Array.from(index.values(), (each) => [`${each.position} ${each.file.name}`, each])).values(),
  ];
  if (tensors.length === 0) return 0;
  const largest = maxBy(tensors, ({ shape }) => product(shape));
  const isHalved = precision === "auto" || (hasNativeMicrokernel("float16") && (await fitsFloat16(largest)));
  const perWeight = precision === "int8" ? 1 : isHalved ? 2 : 4;
  return perWeight * sum(tensors.map(({ shape }) => product(shape)));
}

/** Many checkpoints hold float16 values as float32. */
async function fitsFloat16({ file, position, shape, dtype }: StoredTensor): Promise<boolean> {
  if (dtype !== "float32") return dtype === "float16";
  const sample = new Uint32Array(Math.min(product(shape), SAMPLED_WEIGHTS));
  await file.read(new Uint8Array(sample.buffer), position);
  return sample.every((bits) => (bits & LOST_BITS) === 0);
}
