import { type ErrorCode, messageOf, OssicleError } from "../core/errors.js";

const AFTERMATH = "All that it held is gone. Start the work again, or use the CPU";

const LOST = ["GPU_UNAVAILABLE", "The GPU was lost"] as const;

const KINDS: Readonly<Record<GPUErrorFilter, readonly [ErrorCode, string]>> = {
  internal: ["GPU_UNAVAILABLE", "The GPU's driver failed"],
  validation: ["INTERNAL", "The GPU refused some work, which is a bug to report"],
  // The innermost scope is heard first, and a buffer that could not be made also makes its uses invalid.
  "out-of-memory": ["OUT_OF_MEMORY", "The GPU ran out of memory"],
};

const FILTERS = Object.keys(KINDS) as GPUErrorFilter[];

/**
 * WebGPU reports a fault some time after the call that caused it, and drops all the work that was submitted with that
 * call. No tensor can be trusted after that, so the first fault closes the device.
 */
export class Faults {
  private fault: OssicleError | undefined;
  private heard: Promise<void> = Promise.resolve();

  constructor(private readonly device: GPUDevice) {
    this.listen();
    device.lost.then(({ message }) => this.fail(...LOST, message));
  }

  get hasFailed(): boolean {
    return this.fault !== undefined;
  }

  /** Throws if a fault is known. */
  check(): void {
    if (this.fault) throw new OssicleError(this.fault.code, this.fault.message);
  }

  /** What `reading` gives, once it is known that no call so far has failed. */
  async vouchFor<Result>(reading: Promise<Result>): Promise<Result> {
    const outcomes = await Promise.allSettled([reading, this.hear()]);
    for (const outcome of outcomes) if (outcome.status === "rejected") this.fail(...LOST, messageOf(outcome.reason));
    this.check();
    return reading;
  }

  private hear(): Promise<void> {
    const reports = FILTERS.toReversed().map(async (filter) => ({ filter, error: await this.device.popErrorScope() }));
    this.listen();
    this.heard = Promise.all([this.heard, Promise.all(reports)]).then(([, results]) => {
      for (const { filter, error } of results) if (error) this.fail(...KINDS[filter], error.message);
    });
    return this.heard;
  }

  private listen(): void {
    for (const filter of FILTERS) this.device.pushErrorScope(filter);
  }

  private fail(code: ErrorCode, summary: string, detail: string): void {
    this.fault ??= new OssicleError(code, `${summary} (${detail.trim().split("\n")[0]}). ${AFTERMATH}.`);
    this.device.destroy();
  }
}
