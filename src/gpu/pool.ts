import { OssicleError } from "../core/errors.js";
import { roundUp } from "../core/shape.js";
import { USAGE } from "./constants.js";
import type { Queue } from "./queue.js";

const MIN_BYTES = 256;
/** Clips differ in length, so sizes are rounded up to this many size classes for each power of two. */
const SIZES_PER_DOUBLING = 8;
/** Idle buffers may take as many bytes as those in use, and this many more. */
const SPARE_BYTES = 2 ** 28;
/** Nor may they take the total further than this past the peak in use, or they could fill the device. */
const MAX_GROWTH = { share: 1 / 8, bytes: 2 ** 25 };

/**
 * A caching allocator with size classes, which evicts the buffer that has been idle longest. The queue is ordered, so a
 * buffer can be reused while work on it is pending.
 */
export class BufferPool {
  /** The largest buffer that a kernel can bind, in bytes. */
  readonly largest: number;
  private readonly idleBySize = new Map<number, GPUBuffer[]>();
  /** Oldest first. */
  private readonly idle = new Set<GPUBuffer>();
  private idleBytes = 0;
  private usedBytes = 0;
  private peakBytes = 0;

  constructor(
    private readonly device: GPUDevice,
    private readonly queue: Queue,
  ) {
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    this.largest = Math.floor(Math.min(maxBufferSize, maxStorageBufferBindingSize) / MIN_BYTES) * MIN_BYTES;
  }

  take(byteLength: number): GPUBuffer {
    if (byteLength > this.largest) {
      const problem = `This GPU holds tensors of at most ${this.largest} bytes, but one needs ${byteLength}`;
      throw new OssicleError("OUT_OF_MEMORY", `${problem}. Work in pieces, or use the CPU.`);
    }
    const size = Math.min(sizeClassOf(byteLength), this.largest);
    this.usedBytes += size;
    this.peakBytes = Math.max(this.peakBytes, this.usedBytes);
    const buffer = this.idleBySize.get(size)?.pop();
    if (buffer) {
      this.removeIdle(buffer);
      return buffer;
    }
    this.trimTo(this.peakBytes * (1 + MAX_GROWTH.share) + MAX_GROWTH.bytes - this.usedBytes);
    return this.device.createBuffer({ size, usage: USAGE.storage | USAGE.copyFrom | USAGE.copyTo });
  }

  giveBack(buffer: GPUBuffer): void {
    const { size } = buffer;
    if (!this.idleBySize.get(size)?.push(buffer)) this.idleBySize.set(size, [buffer]);
    this.idle.add(buffer);
    this.idleBytes += size;
    this.usedBytes -= size;
    this.trimTo(this.usedBytes + SPARE_BYTES);
  }

  private trimTo(idleBytes: number): void {
    for (const oldest of this.idle) {
      if (this.idleBytes <= idleBytes) break;
      this.idleBySize.get(oldest.size)?.shift();
      this.removeIdle(oldest);
      this.queue.submitUsesOf(oldest);
      oldest.destroy();
    }
  }

  private removeIdle(buffer: GPUBuffer): void {
    this.idle.delete(buffer);
    this.idleBytes -= buffer.size;
  }
}

function sizeClassOf(byteLength: number): number {
  const step = 2 ** Math.floor(Math.log2(byteLength)) / SIZES_PER_DOUBLING;
  return roundUp(Math.max(byteLength, 1), Math.max(step, MIN_BYTES));
}
