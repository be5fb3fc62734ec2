import { Condition } from "../core/condition.js";
import { ApiError, shuttingDown } from "./errors.js";

/** Counts the work in progress of one kind, and refuses more past a limit or once the server is stopping. */
export class Admission {
  count = 0;
  private readonly changes = new Condition();

  constructor(
    private readonly noun: string,
    private readonly limit: number,
    private readonly stopping: AbortSignal,
  ) {}

  check(): void {
    if (this.stopping.aborted) throw shuttingDown();
    if (this.count < this.limit) return;
    throw new ApiError(429, "queue_full", `The server is at its limit of ${this.limit} ${this.noun}. Try again.`);
  }

  /** Gives the function that ends the work. */
  enter(): () => void {
    this.count++;
    return () => {
      this.count--;
      this.changes.notify();
    };
  }

  whenIdle(): Promise<void> {
    return this.changes.until(() => this.count === 0);
  }
}
