import { DTYPES, type DType } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import { rowMajor } from "../core/layout.js";
import type { Shape } from "../core/shape.js";
import { byteLengthOf, type Spec, Storage } from "../core/storage.js";
import { untilOperationEnds } from "../core/temporaries.js";
import type { View } from "../core/view.js";
import { type Gpu, gpu } from "./device.js";

class GpuStorage extends Storage {
  readonly device = "gpu";

  constructor(
    readonly owner: Gpu,
    readonly buffer: GPUBuffer,
    byteLength: number,
  ) {
    super(byteLength);
  }

  protected free(): void {
    this.owner.pool.giveBack(this.buffer);
  }
}

/** A row-major view of new storage, which is uninitialised. */
export function allocateOnGpu(spec: Spec): View {
  if (spec.dtype === "float64") {
    throw new OssicleError("DTYPE_MISMATCH", 'The GPU has no float64. Use cast("float32"), or stay on the CPU.');
  }
  const [owner, byteLength] = [gpu(), byteLengthOf(spec)];
  const storage = new GpuStorage(owner, owner.pool.take(byteLength), byteLength);
  return { storage, dtype: spec.dtype, layout: rowMajor(spec.shape) };
}

/** Scratch that lasts until the current operation ends. */
export function temporaryOnGpu(dtype: DType, shape: Shape): View {
  return untilOperationEnds(allocateOnGpu({ dtype, shape }));
}

/** Throws if the device that it was made on has failed. */
export function bufferOf(storage: Storage): GPUBuffer {
  const { owner, buffer } = storage as GpuStorage;
  owner.faults.check();
  return buffer;
}

/** Fills a view that is the whole of its storage. */
export function upload({ storage }: View, bytes: Uint8Array): void {
  gpu().queue.write(bufferOf(storage), bytes);
}

/** The bytes of a row-major view, which may be released without waiting. Throws if any work before this failed. */
export async function download({ storage, dtype, layout }: View): Promise<Uint8Array<ArrayBuffer>> {
  const [buffer, length] = [bufferOf(storage), byteLengthOf({ shape: layout.shape, dtype })];
  if (length === 0) return new Uint8Array();
  const { queue, faults, indexCheck } = gpu();
  const reads = [queue.read(buffer, layout.offset * DTYPES[dtype].bytes, length), indexCheck.collect()] as const;
  const [bytes, indexError] = await faults.awaitChecked(Promise.all(reads));
  if (indexError) throw indexError;
  return bytes;
}
