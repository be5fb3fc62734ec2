import { DTYPES } from "../core/dtype.js";
import { rowMajor } from "../core/layout.js";
import type { Storage } from "../core/storage.js";
import { bytesOf } from "../cpu/storage.js";
import { allocateOnGpu, upload } from "../gpu/storage.js";
import type { Tensor } from "./tensor.js";

/**
 * Gives tensors storage on the GPU in place of their own. Those that shared storage still do. After an error, none has
 * moved.
 */
export function moveToGpu(tensors: readonly Tensor[]): void {
  const onCpu = [...new Set(tensors)].filter(({ device }) => device === "cpu");
  const copies = new Map<Storage, Storage>();
  try {
    for (const { storage, dtype } of onCpu) {
      if (copies.has(storage)) continue;
      const shape = [storage.byteLength / DTYPES[dtype].bytes];
      const copy = allocateOnGpu({ shape, dtype });
      copies.set(storage, copy.storage);
      upload(copy, bytesOf({ storage, dtype, layout: rowMajor(shape) }));
    }
    for (const tensor of onCpu) {
      tensor.grad = undefined;
      tensor.references.setStorage(copies.get(tensor.storage));
    }
  } finally {
    for (const copy of copies.values()) copy.release();
  }
}
