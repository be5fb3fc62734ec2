import { DTYPES, type DType } from "./dtype.js";
import { OssicleError } from "./errors.js";
import { formatShape, product, type Shape } from "./shape.js";

/** Where a tensor's elements are. */
export type Device = "cpu" | "gpu";

export const DEVICES: readonly Device[] = ["cpu", "gpu"];

/** A tensor's type, without its values. */
export interface Spec {
  readonly shape: Shape;
  readonly dtype: DType;
}

/** What `memory` gives. */
export interface MemoryUse {
  /** Bytes that tensors hold now. */
  liveBytes: number;
  /** The most they have held at once. */
  peakBytes: number;
}

/** Kernels index elements with signed 32-bit integers. */
const MAX_ELEMENTS = 2 ** 31 - 2 ** 16;

let liveBytes = 0;
let peakBytes = 0;

/**
 * The bytes held by this thread's tensors, on every device.
 *
 * @example
 * const before = memory().liveBytes;
 * zeros([10]);
 * memory().liveBytes - before; // 40
 */
export function memory(): MemoryUse {
  return { liveBytes, peakBytes };
}

/** A reference-counted block of device memory, shared by its views. */
export abstract class Storage {
  abstract readonly device: Device;
  /** Counts in-place writes, like PyTorch's version counter, so that autograd can detect a stale saved tensor. */
  version = 0;
  private references = 1;

  constructor(readonly byteLength: number) {
    liveBytes += byteLength;
    peakBytes = Math.max(peakBytes, liveBytes);
  }

  /** With any other storage that it owns. */
  get heldBytes(): number {
    return this.byteLength;
  }

  get isShared(): boolean {
    return this.references > 1;
  }

  get isFreed(): boolean {
    return this.references === 0;
  }

  retain(): void {
    this.references++;
  }

  release(): void {
    if (--this.references > 0) return;
    liveBytes -= this.byteLength;
    this.free();
  }

  protected abstract free(): void;
}

export function byteLengthOf({ shape, dtype }: Spec): number {
  return elementCount(shape) * DTYPES[dtype].bytes;
}

/** Throws if there are more than a tensor can hold. */
export function elementCount(shape: Shape): number {
  const count = product(shape);
  if (count <= MAX_ELEMENTS) return count;
  throw new OssicleError(
    "OUT_OF_MEMORY",
    `A tensor holds at most ${MAX_ELEMENTS} elements, but shape ${formatShape(shape)} has ${count}. Work in pieces.`,
  );
}
