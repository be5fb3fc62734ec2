import { sharedBuffer } from "#host/core/shared-memory";
import { MAY_WAIT } from "#host/cpu/threads";
import type { Address } from "./heap.js";

/** Where a kernel's wasm bytes lie in the heap. A waiting thread gets no messages, so that is how they reach it. */
export interface Code {
  readonly address: Address;
  readonly byteLength: number;
}

interface Job {
  readonly code: Code;
  readonly tasks: number;
  readonly tasksPerChunk: number;
  readonly heapBytes: number;
}

/** Runs the tasks from `first` up to `end` of one kernel, on a heap of at least `heapBytes`. */
type RunTasks = (code: Code, first: number, end: number, heapBytes: number) => void;

enum Slot {
  /** Rises with every job. Idle workers wait on it. */
  Generation = 0,
  // The contended counters are 16 slots apart, a cache line each, to avoid false sharing.
  Unfinished = 16,
  /** How many threads are blocked. Waking costs a lock even when none is. */
  Sleepers = 32,
  CodeAddress = 48,
  CodeLength,
  Tasks,
  TasksPerChunk,
  HeapKibibytes,
  Closed,
  FailureLength,
  FailureText,
  /** One counter for each thread's partition. */
  Unclaimed = 256,
}

const LINE_SLOTS = 16;
const FAILURE_BYTES = 512;
/** How long to spin before blocking: about 0.3 ms, longer than the JavaScript between two kernels of a model. */
const SPINS = 100_000;

/**
 * A work-stealing queue in shared memory, through which one caller and its workers split a job into chunks. A thread
 * reads the job only while it holds a chunk, and the caller posts the next only when every chunk is done, so a late
 * worker does no harm.
 *
 * Each thread drains its own partition of the chunks before it steals from the others. From one job to the next it thus
 * touches the same memory, which its caches still hold.
 */
export class WorkQueue {
  private readonly slots: Int32Array;

  readonly threads: number;

  /** `thread` is 0 for the caller. */
  constructor(
    readonly buffer: ArrayBufferLike,
    private readonly thread: number,
  ) {
    this.slots = new Int32Array(buffer);
    this.threads = (this.slots.length - Slot.Unclaimed) / LINE_SLOTS;
  }

  static open(threads: number): WorkQueue {
    return new WorkQueue(sharedBuffer((Slot.Unclaimed + threads * LINE_SLOTS) * 4), 0);
  }

  /** Posts a job, takes part in it, and returns when it is done: with the message of a failure, if there was one. */
  execute({ code, tasks, tasksPerChunk, heapBytes }: Job, run: RunTasks): string | undefined {
    const { slots } = this;
    const chunks = Math.ceil(tasks / tasksPerChunk);
    slots[Slot.CodeAddress] = code.address;
    slots[Slot.CodeLength] = code.byteLength;
    slots[Slot.Tasks] = tasks;
    slots[Slot.TasksPerChunk] = tasksPerChunk;
    slots[Slot.HeapKibibytes] = heapBytes / 1024;
    slots[Slot.FailureLength] = 0;
    Atomics.store(slots, Slot.Unfinished, chunks);
    for (let partition = 0; partition < this.threads; partition++) {
      Atomics.store(
        slots,
        Slot.Unclaimed + partition * LINE_SLOTS,
        this.startOf(partition + 1) - this.startOf(partition),
      );
    }
    this.wakeWorkers();
    this.workAndSteal(run);
    for (let left = chunks; left > 0; ) left = this.awaitChange(Slot.Unfinished, left);
    if (slots[Slot.FailureLength] === 0) return undefined;
    return new TextDecoder().decode(this.failureBytes.slice(0, slots[Slot.FailureLength]));
  }

  /** The worker loop: takes part in every job until the queue is closed. */
  serve(run: RunTasks): void {
    let generation = Atomics.load(this.slots, Slot.Generation);
    while (Atomics.load(this.slots, Slot.Closed) === 0) {
      this.workAndSteal(run);
      generation = this.awaitChange(Slot.Generation, generation);
    }
  }

  close(): void {
    Atomics.store(this.slots, Slot.Closed, 1);
    this.wakeWorkers();
  }

  private get failureBytes(): Uint8Array {
    return new Uint8Array(this.buffer, Slot.FailureText * 4, FAILURE_BYTES);
  }

  private wakeWorkers(): void {
    Atomics.add(this.slots, Slot.Generation, 1);
    this.notify(Slot.Generation);
  }

  private notify(slot: Slot): void {
    if (Atomics.load(this.slots, Slot.Sleepers) > 0) Atomics.notify(this.slots, slot);
  }

  /** The first chunk of a partition. */
  private startOf(partition: number): number {
    const chunks = Math.ceil(this.slots[Slot.Tasks] / this.slots[Slot.TasksPerChunk]);
    return Math.ceil((chunks * partition) / this.threads);
  }

  private workAndSteal(run: RunTasks): void {
    for (let offset = 0; offset < this.threads; offset++) this.drain((this.thread + offset) % this.threads, run);
  }

  private drain(partition: number, run: RunTasks): void {
    const { slots } = this;
    const counter = Slot.Unclaimed + partition * LINE_SLOTS;
    for (let left = Atomics.sub(slots, counter, 1); left > 0; left = Atomics.sub(slots, counter, 1)) {
      const [tasks, size] = [slots[Slot.Tasks], slots[Slot.TasksPerChunk]];
      const first = (this.startOf(partition + 1) - left) * size;
      const code = { address: slots[Slot.CodeAddress] >>> 0, byteLength: slots[Slot.CodeLength] };
      try {
        run(code, first, Math.min(first + size, tasks), slots[Slot.HeapKibibytes] * 1024);
      } catch (error) {
        const text = new TextEncoder().encode(String(error)).subarray(0, FAILURE_BYTES);
        if (Atomics.compareExchange(slots, Slot.FailureLength, 0, text.length) === 0) this.failureBytes.set(text);
      }
      if (Atomics.sub(slots, Slot.Unfinished, 1) === 1) this.notify(Slot.Unfinished);
    }
  }

  private awaitChange(slot: Slot, value: number): number {
    for (let spin = 0; spin < SPINS; spin++) {
      const current = Atomics.load(this.slots, slot);
      if (current !== value) return current;
    }
    if (MAY_WAIT) {
      Atomics.add(this.slots, Slot.Sleepers, 1);
      Atomics.wait(this.slots, slot, value);
      Atomics.sub(this.slots, Slot.Sleepers, 1);
    }
    return Atomics.load(this.slots, slot);
  }
}
