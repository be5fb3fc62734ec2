import { describeMicrokernel } from "#host/cpu/microkernel/native";
import { runPoolWorker } from "#host/cpu/threads";
import type { Address } from "./heap.js";
import { createRunner } from "./runner.js";
import { WorkQueue } from "./work-queue.js";

export interface PoolWorkerData {
  readonly memory: WebAssembly.Memory;
  readonly queue: ArrayBufferLike;
  readonly argumentsAddress: Address;
  readonly thread: number;
  /** The caller's, as `describeMicrokernel` gives it. */
  readonly microkernel: string;
}

runPoolWorker(({ memory, queue, argumentsAddress, thread, microkernel }: PoolWorkerData) => {
  // Another microkernel would round differently, or misread the weights. The other threads steal this one's work.
  if (describeMicrokernel() !== microkernel)
    throw new Error(`its kernels are ${describeMicrokernel()}, not ${microkernel}`);
  const run = createRunner(memory, argumentsAddress, thread);
  let knownBytes = 0;

  new WorkQueue(queue, thread).serve((code, first, end, heapBytes) => {
    if (heapBytes > knownBytes) {
      // V8 tells this thread of another's growth lazily. Growing by 0 pages forces the update.
      memory.grow(0);
      knownBytes = heapBytes;
    }
    run(code, first, end);
  });
});
