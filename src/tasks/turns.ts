let queue: Promise<unknown> = Promise.resolve();

/** Concurrent tasks take turns, and the engine reads its messages, a cancellation among them, before each turn. */
export function inTurn<Result>(work: () => Result): Promise<Result> {
  const result = queue.then(() => new Promise((resolve) => setTimeout(resolve))).then(work);
  queue = result.catch(() => {});
  return result;
}
