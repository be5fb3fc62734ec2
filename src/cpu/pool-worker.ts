import { describeMicrokernel } from "#host/cpu/microkernel/native";
import { runPoolWorker } from "#host/cpu/threads";
import type { Address } from "./heap.js";
import { JobBoard } from "./job-board.js";
import { createRunner } from "./runner.js";

export interface PoolWorkerData {
  readonly memory: WebAssembly.Memory;
  readonly board: ArrayBufferLike;
  readonly argumentsAddress: Address;
  readonly thread: number;
  /** The caller's, as `describeMicrokernel` gives it. */
  readonly microkernel: string;
}

runPoolWorker(({ memory, board, argumentsAddress, thread, microkernel }: PoolWorkerData) => {
  // Another panel would round differently, or misread the weights. The other threads do this one's share.
  if (describeMicrokernel() !== microkernel)
    throw new Error(`its kernels are ${describeMicrokernel()}, not ${microkernel}`);
  const run = createRunner(memory, argumentsAddress, thread);
  let knownBytes = 0;

  new JobBoard(board, thread).serve((code, first, end, heapBytes) => {
    if (heapBytes > knownBytes) {
      // V8 tells this thread of another's growth only when it gets round to it. Growing by nothing makes it look.
      memory.grow(0);
      knownBytes = heapBytes;
    }
    run(code, first, end);
  });
});
