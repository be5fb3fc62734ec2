import { messageOf, OssicleError } from "../core/errors.js";
import { ceilDiv, roundUp } from "../core/shape.js";
import { memory } from "../core/storage.js";
import { Allocator } from "./allocator.js";

/** A byte offset in the heap. Addresses pass 2 GiB, so one that comes from wasm must be read with `>>> 0`. */
export type Address = number;

const PAGE_BYTES = 2 ** 16;
const MAX_PAGES = 2 ** 16;
const MIN_PAGES = 2 ** 10;
/** Growing interrupts every thread, so it is done in large steps. Pages cost nothing until they are touched. */
const GROWTH_PAGES = 2 ** 8;
/**
 * A cache line. The heap starts and ends with one that is never allocated, so the address 0 means null, and a vector
 * load may overrun any block.
 */
const ALIGNMENT = 64;

export const FULL_HEAP_ADVICE = "Free them with scope() or dispose(), or work in smaller pieces.";

/** The shared memory that holds every CPU tensor of one thread. Only that thread allocates, and only between jobs. */
export class Heap {
  readonly memory: WebAssembly.Memory;
  /** Reading `memory.buffer` is a call into the engine. */
  buffer: ArrayBufferLike;
  allocatedBytes = 0;
  /** Of all allocations so far. */
  allocationCount = 0;
  private readonly allocator = new Allocator();
  private readonly maxPages: number;

  constructor(maxPages = MAX_PAGES) {
    [this.memory, this.maxPages] = reserve(maxPages);
    this.buffer = this.memory.buffer;
    this.allocator.give(ALIGNMENT, this.end - ALIGNMENT);
  }

  /** The most that it can grow to. */
  get capacity(): number {
    return this.maxPages * PAGE_BYTES;
  }

  allocate(byteLength: number): Address {
    const size = blockSize(byteLength);
    const address = this.allocator.take(size) ?? this.growFor(size);
    this.allocatedBytes += size;
    this.allocationCount++;
    return address;
  }

  free(address: Address, byteLength: number): void {
    this.allocator.give(address, blockSize(byteLength));
    this.allocatedBytes -= blockSize(byteLength);
  }

  private get end(): Address {
    return this.buffer.byteLength - ALIGNMENT;
  }

  private growFor(size: number): Address {
    const { end } = this;
    const needed = ceilDiv(size - this.allocator.freeBelow(end), PAGE_BYTES);
    const available = this.maxPages - this.buffer.byteLength / PAGE_BYTES;
    try {
      this.memory.grow(Math.max(needed, Math.min(GROWTH_PAGES, available)));
    } catch (cause) {
      throw new OssicleError(
        "OUT_OF_MEMORY",
        `The heap of ${megabytes(this.capacity)} has no room for ${megabytes(size)} more; tensors hold ` +
          `${megabytes(memory().liveBytes)}. ${FULL_HEAP_ADVICE}`,
        { cause },
      );
    }
    this.buffer = this.memory.buffer;
    this.allocator.give(end, this.end - end);
    return this.allocator.take(size) as Address;
  }
}

let instance: Heap | undefined;

/** This thread's heap, made at first use. */
export function heap(): Heap {
  instance ??= new Heap();
  return instance;
}

/** Some platforms refuse to reserve a large range, so the maximum is halved until one is accepted. */
function reserve(maximum: number): [WebAssembly.Memory, number] {
  try {
    return [new WebAssembly.Memory({ initial: 1, maximum, shared: true }), maximum];
  } catch (cause) {
    if (maximum > MIN_PAGES) return reserve(maximum / 2);
    throw new OssicleError(
      "OUT_OF_MEMORY",
      `Cannot reserve memory for tensors (${messageOf(cause)}). ` +
        "Under a limit on virtual memory (ulimit -v), run Node with --disable-wasm-trap-handler.",
      { cause },
    );
  }
}

const blockSize = (byteLength: number): number => roundUp(Math.max(byteLength, 1), ALIGNMENT);
export const megabytes = (bytes: number): string => `${Math.ceil(bytes / 1e6)} MB`;
