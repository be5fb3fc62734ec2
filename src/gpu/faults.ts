import { type ErrorCode, messageOf, OssicleError } from "../core/errors.js";

type Fault = readonly [code: ErrorCode, summary: string, remedy: string];

const LOST: Fault = ["GPU_UNAVAILABLE", "The GPU was lost", "Start the work again"];

const KINDS: Readonly<Record<GPUErrorFilter, Fault>> = {
  internal: ["GPU_UNAVAILABLE", "The GPU's driver failed", "Start the work again"],
  validation: ["INTERNAL", "The GPU refused some work", "Please report this as a bug"],
  // The innermost scope is popped first, and a buffer that could not be made also makes its uses invalid.
  "out-of-memory": [
    "OUT_OF_MEMORY",
    "The GPU ran out of memory",
    "Take a smaller model, train fewer layers on shorter batches",
  ],
};

const FILTERS = Object.keys(KINDS) as GPUErrorFilter[];

/**
 * WebGPU reports a fault some time after the call that caused it, and drops all the work that was submitted with that
 * call. No tensor can be trusted after that, so the first fault closes the device.
 */
export class Faults {
  private fault: OssicleError | undefined;
  private readonly pending = new Set<Promise<unknown>>();
  private errorsCollected: Promise<void> = Promise.resolve();

  constructor(private readonly device: GPUDevice) {
    this.pushScopes();
    device.lost.then(({ message }) => this.fail(LOST, message));
  }

  get hasFailed(): boolean {
    return this.fault !== undefined;
  }

  /** Throws if a fault is known. */
  check(): void {
    if (this.fault) throw new OssicleError(this.fault.code, this.fault.message);
  }

  /** The result of `reading`, once the error scopes show that no call so far has failed. */
  async awaitChecked<Result>(reading: Promise<Result>): Promise<Result> {
    const settling = Promise.allSettled([reading, this.collectErrors()]);
    this.pending.add(settling);
    const outcomes = await settling;
    this.pending.delete(settling);
    for (const outcome of outcomes) if (outcome.status === "rejected") this.fail(LOST, messageOf(outcome.reason));
    this.check();
    return reading;
  }

  /** Refuses new work, and waits for the pending reads. */
  async drain(): Promise<void> {
    this.fault ??= new OssicleError("GPU_UNAVAILABLE", "The GPU was closed.");
    await Promise.all(this.pending);
  }

  private collectErrors(): Promise<void> {
    const reports = FILTERS.toReversed().map(async (filter) => ({ filter, error: await this.device.popErrorScope() }));
    this.pushScopes();
    this.errorsCollected = Promise.all([this.errorsCollected, Promise.all(reports)]).then(([, results]) => {
      for (const { filter, error } of results) if (error) this.fail(KINDS[filter], error.message);
    });
    return this.errorsCollected;
  }

  private pushScopes(): void {
    for (const filter of FILTERS) this.device.pushErrorScope(filter);
  }

  private fail([code, summary, remedy]: Fault, detail: string): void {
    this.fault ??= new OssicleError(
      code,
      `${summary} (${detail.trim().split("\n")[0]}). All that it held is gone. ${remedy}, or use the CPU.`,
    );
    this.device.destroy();
  }
}
