/** A long computation as a generator, which yields wherever other work may run. */
export type Steps<Result> = Generator<void, Result, void>;

/** A preemption point: it lets more urgent work run, and throws if the caller's own has been cancelled. */
export type Preempt = () => Promise<void>;

export function runToEnd<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

/** An error from `preempt` is thrown inside the generator, so that it frees what it holds. */
export async function runPreemptibly<Result>(steps: Steps<Result>, preempt: Preempt | undefined): Promise<Result> {
  if (!preempt) return runToEnd(steps);
  let step = steps.next();
  while (!step.done) {
    step = await preempt().then(
      () => steps.next(),
      (error) => steps.throw(error),
    );
  }
  return step.value;
}
