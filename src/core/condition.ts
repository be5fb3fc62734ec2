/** A condition variable for asynchronous code. */
export class Condition {
  private readonly waiting: (() => void)[] = [];

  /** Resolves once `holds` is true. It is checked now, and after each `notify`. */
  async until(holds: () => boolean): Promise<void> {
    while (!holds()) await new Promise<void>((resolve) => this.waiting.push(resolve));
  }

  notify(): void {
    for (const wake of this.waiting.splice(0)) wake();
  }
}
