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
  readonly tasksPerClaim: number;
  readonly heapBytes: number;
}

/** Runs the tasks from `first` up to `end` of one kernel, on a heap of at least `heapBytes`. */
type RunTasks = (code: Code, first: number, end: number, heapBytes: number) => void;

enum Slot {
  /** Rises with every job. Idle workers wait on it. */
  Serial = 0,
  // Sixteen slots apart, the counters that threads contend for get a cache line each.
  Unfinished = 16,
  CodeAddress = 32,
  CodeLength,
  Tasks,
  TasksPerClaim,
  HeapKibibytes,
  Closed,
  FailureLength,
  FailureText,
  /** One counter for each thread's share. */
  Unclaimed = 256,
}

const LINE_SLOTS = 16;
const FAILURE_BYTES = 512;
/** About 0.3 ms: longer than the JavaScript between two kernels of a model, and short enough to waste nothing. */
const SPINS = 100_000;

/**
 * The shared state through which one caller and its workers split a job. A thread reads the job only while it holds a
 * claim on part of it, and the caller posts the next only when every claim is done, so a late worker does no harm.
 *
 * Each thread starts on its own share of the tasks, and only then helps with the others'. From one job to the next it
 * thus meets the same memory, which its caches still hold.
 */
export class JobBoard {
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

  static open(threads: number): JobBoard {
    return new JobBoard(sharedBuffer((Slot.Unclaimed + threads * LINE_SLOTS) * 4), 0);
  }

  /** Posts a job, takes part in it, and returns when it is done: with the message of a failure, if there was one. */
  complete({ code, tasks, tasksPerClaim, heapBytes }: Job, run: RunTasks): string | undefined {
    const { slots } = this;
    const claims = Math.ceil(tasks / tasksPerClaim);
    slots[Slot.CodeAddress] = code.address;
    slots[Slot.CodeLength] = code.byteLength;
    slots[Slot.Tasks] = tasks;
    slots[Slot.TasksPerClaim] = tasksPerClaim;
    slots[Slot.HeapKibibytes] = heapBytes / 1024;
    slots[Slot.FailureLength] = 0;
    Atomics.store(slots, Slot.Unfinished, claims);
    for (let share = 0; share < this.threads; share++) {
      Atomics.store(slots, Slot.Unclaimed + share * LINE_SLOTS, this.startOf(share + 1) - this.startOf(share));
    }
    this.wakeWorkers();
    this.help(run);
    for (let left = claims; left > 0; ) left = this.awaitChange(Slot.Unfinished, left);
    if (slots[Slot.FailureLength] === 0) return undefined;
    return new TextDecoder().decode(this.failureBytes.slice(0, slots[Slot.FailureLength]));
  }

  /** A worker's life: helps with every job until the board is closed. */
  serve(run: RunTasks): void {
    let serial = Atomics.load(this.slots, Slot.Serial);
    while (Atomics.load(this.slots, Slot.Closed) === 0) {
      this.help(run);
      serial = this.awaitChange(Slot.Serial, serial);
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
    Atomics.add(this.slots, Slot.Serial, 1);
    Atomics.notify(this.slots, Slot.Serial);
  }

  /** The first claim of a share. */
  private startOf(share: number): number {
    const claims = Math.ceil(this.slots[Slot.Tasks] / this.slots[Slot.TasksPerClaim]);
    return Math.ceil((claims * share) / this.threads);
  }

  private help(run: RunTasks): void {
    for (let turn = 0; turn < this.threads; turn++) this.workThrough((this.thread + turn) % this.threads, run);
  }

  private workThrough(share: number, run: RunTasks): void {
    const { slots } = this;
    const counter = Slot.Unclaimed + share * LINE_SLOTS;
    for (let left = Atomics.sub(slots, counter, 1); left > 0; left = Atomics.sub(slots, counter, 1)) {
      const [tasks, size] = [slots[Slot.Tasks], slots[Slot.TasksPerClaim]];
      const first = (this.startOf(share + 1) - left) * size;
      const code = { address: slots[Slot.CodeAddress] >>> 0, byteLength: slots[Slot.CodeLength] };
      try {
        run(code, first, Math.min(first + size, tasks), slots[Slot.HeapKibibytes] * 1024);
      } catch (error) {
        const text = new TextEncoder().encode(String(error)).subarray(0, FAILURE_BYTES);
        if (Atomics.compareExchange(slots, Slot.FailureLength, 0, text.length) === 0) this.failureBytes.set(text);
      }
      if (Atomics.sub(slots, Slot.Unfinished, 1) === 1) Atomics.notify(slots, Slot.Unfinished);
    }
  }

  private awaitChange(slot: Slot, value: number): number {
    for (let spin = 0; spin < SPINS; spin++) {
      const current = Atomics.load(this.slots, slot);
      if (current !== value) return current;
    }
    if (MAY_WAIT) Atomics.wait(this.slots, slot, value);
    return Atomics.load(this.slots, slot);
  }
}
