import { afterMessages } from "#host/engine/thread";
import { throwIfCancelled } from "../core/task-context.js";

/** For a long item of the queue, between its steps. */
export const readMessages = afterMessages;

let queue: Promise<unknown> = Promise.resolve();

/** Cooperative FIFO scheduling of concurrent tasks. Messages, such as a cancellation, are read before each item. */
export function enqueue<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  const result = queue.then(() => afterMessages()).then(work);
  queue = result.catch(() => {});
  return result;
}

/** Runs a generator to completion, in time slices of about `milliseconds`. */
export async function runTimeSliced<Result>(
  steps: Generator<void, Result>,
  milliseconds: number,
  signal?: AbortSignal,
): Promise<Result> {
  for (;;) {
    const { done, value } = await enqueue(() => {
      throwIfCancelled(signal);
      const deadline = performance.now() + milliseconds;
      let step = steps.next();
      while (!step.done && performance.now() < deadline) step = steps.next();
      return step;
    });
    if (done) return value;
  }
}

export function runToEnd<Result>(steps: Generator<void, Result>): Result {
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}
