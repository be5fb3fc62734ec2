import { describePanel } from "#host/cpu/panel/native";
import { runPoolWorker } from "#host/cpu/threads";
import type { Address } from "./heap.js";
import { JobBoard } from "./job-board.js";
import { createRunner } from "./runner.js";

export interface PoolWorkerData {
  readonly memory: WebAssembly.Memory;
  readonly board: ArrayBufferLike;
  readonly argumentsAddress: Address;
  readonly thread: number;
  /** The caller's, as `describePanel` gives it. */
  readonly panel: string;
}

runPoolWorker(({ memory, board, argumentsAddress, thread, panel }: PoolWorkerData) => {
  // Another panel would round differently, or misread the weights. The other threads do this one's share.
  if (describePanel() !== panel) throw new Error(`its kernels are ${describePanel()}, not ${panel}`);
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
