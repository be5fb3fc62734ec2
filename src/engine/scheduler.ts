import { afterMessages } from "#host/engine/thread";
import { throwIfCancelled } from "../core/task-context.js";

let queue: Promise<unknown> = Promise.resolve();

/** Concurrent tasks take turns, and the engine reads its messages, a cancellation among them, before each turn. */
export function inTurn<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  const result = queue.then(() => afterMessages()).then(work);
  queue = result.catch(() => {});
  return result;
}

/** Runs work that pauses now and then to its end, in turns of about `milliseconds`. */
export async function inTurns<Result>(
  steps: Generator<void, Result>,
  milliseconds: number,
  signal?: AbortSignal,
): Promise<Result> {
  for (;;) {
    const { done, value } = await inTurn(() => {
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
