import { DTYPES, type DType, type TypedArray } from "../core/dtype.js";
import { rowMajor } from "../core/layout.js";
import { product, type Shape } from "../core/shape.js";
import { byteLengthOf, type Spec, Storage } from "../core/storage.js";
import { untilOperationEnds } from "../core/temporaries.js";
import type { View } from "../core/view.js";
import { checkHostAccess, recordAllocation } from "./graph.js";
import { type Address, heap } from "./heap.js";

/** The dtypes that JavaScript has typed arrays for. */
export const TYPED_ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  uint8: Uint8Array,
  bool: Uint8Array,
} as const;

export type ArrayDType = keyof typeof TYPED_ARRAYS;

class CpuStorage extends Storage {
  readonly device = "cpu";

  constructor(
    readonly address: Address,
    byteLength: number,
  ) {
    super(byteLength);
  }

  protected free(): void {
    heap().free(this.address, this.byteLength);
  }
}

/** A row-major view of new storage, which is uninitialised. */
export function allocateOnCpu(spec: Spec): View {
  const byteLength = byteLengthOf(spec);
  const storage = new CpuStorage(heap().allocate(byteLength), byteLength);
  recordAllocation(storage);
  return { storage, dtype: spec.dtype, layout: rowMajor(spec.shape) };
}

export function addressOf({ storage, dtype, layout }: View): Address {
  return (storage as CpuStorage).address + layout.offset * DTYPES[dtype].bytes;
}

export interface Extent {
  readonly start: Address;
  readonly end: Address;
}

export function extentOf(storage: Storage): Extent {
  const { address, byteLength } = storage as CpuStorage;
  return { start: address, end: address + byteLength };
}

/** The heap's own bytes behind a row-major view. */
export function bytesOf(view: View): Uint8Array {
  checkHostAccess();
  return new Uint8Array(heap().buffer, addressOf(view), product(view.layout.shape) * DTYPES[view.dtype].bytes);
}

/** The heap's own elements behind a row-major view of an `ArrayDType`. */
export function elementsOf(view: View): TypedArray {
  checkHostAccess();
  const buffer = heap().buffer as ArrayBuffer;
  return new TYPED_ARRAYS[view.dtype as ArrayDType](buffer, addressOf(view), product(view.layout.shape));
}

/** Scratch that lasts until the current operation ends. */
export function temporary(dtype: DType, shape: Shape): View {
  return untilOperationEnds(allocateOnCpu({ dtype, shape }));
}
