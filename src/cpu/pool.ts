import { describeMicrokernel } from "#host/cpu/microkernel/native";
import { startPoolWorker } from "#host/cpu/threads";
import { OssicleError } from "../core/errors.js";
import { type Address, heap } from "./heap.js";
import type { PoolWorkerData } from "./pool-worker.js";
import { createRunner, type Runner } from "./runner.js";
import { threadCount } from "./thread-count.js";
import { type Code, WorkQueue } from "./work-queue.js";

/** How a kernel's work divides. */
export interface Workload {
  readonly tasks: number;
  /** The whole job's rough cost, in elements read or written. */
  readonly work: number;
}

export const ARGUMENT_BYTES = 2 ** 16;

/** About 10 µs. A smaller chunk would cost more to dispatch than to run. */
const WORK_PER_CHUNK = 2 ** 15;
/** Few large chunks stream through memory best; this many for each thread still balance the load. */
const MAX_CHUNKS_PER_THREAD = 32;

let queue: WorkQueue | undefined;
let caller: { run: Runner; argumentsAddress: Address } | undefined;

/** A browser starts workers only while their creator yields, so they are asked for well before a long run of jobs. */
export function startThreads(): WorkQueue {
  if (queue?.threads !== threadCount()) {
    queue?.close();
    queue = startWorkers();
  }
  return queue;
}

/** Where the next job's arguments go. */
export function argumentsAddress(): Address {
  return callerState().argumentsAddress;
}

/** Runs every task of a kernel and returns when all are done. The caller works too, so no worker need have started. */
export function runJob(code: Code, { tasks, work }: Workload): void {
  const { run } = callerState();
  const chunks = Math.min(tasks, Math.floor(work / WORK_PER_CHUNK), threadCount() * MAX_CHUNKS_PER_THREAD);
  if (chunks < 2) {
    try {
      run(code, 0, tasks);
    } catch (error) {
      throw kernelFailure(error);
    }
    return;
  }
  const job = { code, tasks, tasksPerChunk: Math.floor(tasks / chunks), heapBytes: heap().buffer.byteLength };
  const failure = startThreads().execute(job, run);
  if (failure) throw kernelFailure(failure);
}

const kernelFailure = (failure: unknown): OssicleError =>
  new OssicleError("INTERNAL", `A kernel failed (${failure}). Please report this as a bug.`);

function callerState(): NonNullable<typeof caller> {
  if (!caller) {
    // An invalid OSSICLE_NATIVE throws here, and not from inside a kernel.
    describeMicrokernel();
    const argumentsAddress = heap().allocate(ARGUMENT_BYTES);
    caller = { argumentsAddress, run: createRunner(heap().memory, argumentsAddress, 0) };
  }
  return caller;
}

function startWorkers(): WorkQueue {
  const opened = WorkQueue.open(threadCount());
  const shared = {
    memory: heap().memory,
    queue: opened.buffer,
    argumentsAddress: argumentsAddress(),
    microkernel: describeMicrokernel(),
  };
  for (let thread = 1; thread < threadCount(); thread++)
    startPoolWorker({ ...shared, thread } satisfies PoolWorkerData);
  return opened;
}
