/**
 * Graph capture, as with CUDA graphs. A step of decoding is dozens of small operations, whose JavaScript takes as long
 * as their kernels until V8 has optimised it. A graph records their launches once, and repeats them on the same memory.
 */

import { sum } from "../core/arrays.js";
import { OssicleError } from "../core/errors.js";
import type { Storage } from "../core/storage.js";
import { releaseTemporaries } from "../core/temporaries.js";
import { type Address, heap } from "./heap.js";
import { argumentsAddress, runJob, type Workload } from "./pool.js";
import type { Code } from "./work-queue.js";

/** From an address at the capture to the one for a replay. */
type Relocation = (address: Address) => Address;

interface Recording {
  readonly steps: ((relocate?: Relocation) => void)[];
  /** All that was allocated meanwhile, which must stay where it is. */
  readonly storages: Storage[];
  /** Those that its launches were given. */
  readonly addresses: Set<Address>;
  readonly holdsMemory: boolean;
  /** Whether a step is `onHost`, whose addresses cannot be moved. */
  usesHost: boolean;
}

let recording: Recording | undefined;

/** What was allocated before the capture, such as weights, must outlive it, and the thread count must not rise. */
export class KernelGraph implements Disposable {
  readonly recording: Recording;

  /** Unless it holds the memory that it uses, nothing may be allocated between the capture and its last replay. */
  constructor({ holdsMemory = true } = {}) {
    this.recording = { steps: [], storages: [], addresses: new Set(), holdsMemory, usesHost: false };
  }

  get heldBytes(): number {
    return sum(this.recording.storages.map(({ byteLength }) => byteLength));
  }

  capture<Result>(work: () => Result): Result {
    return recordingInto(this.recording, work);
  }

  replay(relocate?: Relocation): void {
    try {
      for (const step of this.recording.steps) step(relocate);
    } finally {
      releaseTemporaries();
    }
  }

  [Symbol.dispose](): void {
    if (this.recording.holdsMemory) for (const storage of this.recording.storages.splice(0)) storage.release();
  }
}

export const isCapturing = (): boolean => recording !== undefined;

/** For work that reads the heap from JavaScript. A graph repeats it, so it may refer to views, but not to tensors. */
export function onHost(work: () => void): void {
  recordingInto(undefined, work);
  if (!recording) return;
  recording.steps.push(work);
  recording.usesHost = true;
}

/** The launch's arguments are the first `byteLength` at `argumentsAddress()`, with addresses at `addressOffsets`. */
export function recordLaunch(
  code: Code,
  workload: Workload,
  byteLength: number,
  addressOffsets: readonly number[],
): void {
  if (!recording) return;
  const slots = new Uint32Array(heap().buffer, argumentsAddress(), byteLength / 4);
  const saved = slots.slice();
  for (const offset of addressOffsets) recording.addresses.add(saved[offset / 4]);
  recording.steps.push((relocate) => {
    slots.set(saved);
    if (relocate) for (const offset of addressOffsets) slots[offset / 4] = relocate(saved[offset / 4]);
    runJob(code, workload);
  });
}

export function recordAllocation(storage: Storage): void {
  recording?.storages.push(storage);
  if (recording?.holdsMemory) storage.retain();
}

/** A replay would skip whatever depends on values that JavaScript reads or writes. */
export function checkHostAccess(): void {
  if (recording) throw new OssicleError("INTERNAL", "A graph cannot capture host access. Please report this as a bug.");
}

function recordingInto<Result>(target: Recording | undefined, work: () => Result): Result {
  const outer = recording;
  recording = target;
  try {
    return work();
  } finally {
    recording = outer;
  }
}
