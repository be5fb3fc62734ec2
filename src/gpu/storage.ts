import { OssicleError } from "../core/errors.js";
import { rowMajor } from "../core/layout.js";
import { roundUp } from "../core/shape.js";
import { byteLengthOf, type Spec, Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import { gpu } from "./device.js";

// In Node, WebGPU's own names for these exist only if a program makes them global.
const USAGE = { mapRead: 0x1, copyFrom: 0x4, copyTo: 0x8, storage: 0x80 } as const;
const MAP_FOR_READING = 0x1;

class GpuStorage extends Storage {
  readonly device = "gpu";

  constructor(
    readonly buffer: GPUBuffer,
    byteLength: number,
  ) {
    super(byteLength);
  }

  protected free(): void {
    this.buffer.destroy();
  }
}

export function createBuffer(byteLength: number): GPUBuffer {
  const most = gpu().limits.maxStorageBufferBindingSize;
  if (byteLength > most) {
    throw new OssicleError("OUT_OF_MEMORY", `This GPU holds tensors of at most ${most} bytes, not ${byteLength}.`);
  }
  const size = roundUp(Math.max(byteLength, 1), 4);
  return gpu().createBuffer({ size, usage: USAGE.storage | USAGE.copyFrom | USAGE.copyTo });
}

export function allocateOnGpu(spec: Spec): View {
  if (spec.dtype !== "float32") {
    throw new OssicleError("DTYPE_MISMATCH", `The GPU holds float32 tensors, but got ${spec.dtype}. Use cast().`);
  }
  const byteLength = byteLengthOf(spec);
  return {
    storage: new GpuStorage(createBuffer(byteLength), byteLength),
    dtype: spec.dtype,
    layout: rowMajor(spec.shape),
  };
}

export function bufferOf({ storage }: View): GPUBuffer {
  return (storage as GpuStorage).buffer;
}

/** Fills a new view. */
export function upload(view: View, bytes: Uint8Array): void {
  // Dawn cannot read from shared memory.
  gpu().queue.writeBuffer(bufferOf(view), 0, bytes.slice());
}

/** The bytes of a row-major view. They are queued for copying at once, so the view may be released without waiting. */
export async function download(view: View): Promise<Uint8Array<ArrayBuffer>> {
  const size = byteLengthOf({ shape: view.layout.shape, dtype: view.dtype });
  if (size === 0) return new Uint8Array();
  const staging = gpu().createBuffer({ size, usage: USAGE.mapRead | USAGE.copyTo });
  const commands = gpu().createCommandEncoder();
  commands.copyBufferToBuffer(bufferOf(view), view.layout.offset * 4, staging, 0, size);
  gpu().queue.submit([commands.finish()]);
  try {
    await staging.mapAsync(MAP_FOR_READING);
    return new Uint8Array(staging.getMappedRange().slice(0));
  } finally {
    staging.destroy();
    gpu(); // Throws if any work before this failed.
  }
}
