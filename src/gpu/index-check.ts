import { indexOutside, type OssicleError } from "../core/errors.js";
import type { Argument } from "./argument.js";
import type { Queue } from "./queue.js";

type ErrorOf = typeof indexOutside;

const NO_NOTE: Promise<OssicleError | undefined> = Promise.resolve(undefined);

/**
 * Indices on the GPU cannot be checked before a kernel runs. So the kernel passes over one that is out of range and
 * notes it here, and the next read of any tensor throws.
 */
export class IndexCheck {
  /** Whether there is a note, and then its operation, index and length. */
  static readonly BYTES = 16;
  private readonly operations: string[] = [];
  private readonly errors: ErrorOf[] = [];
  private mayHaveNote = false;
  private pending = NO_NOTE;

  constructor(
    private readonly buffer: GPUBuffer,
    private readonly queue: Queue,
  ) {}

  /** In a kernel, `name(index)` tells whether an index lies within `length`. */
  within(operation: string, length: number, errorOf: ErrorOf = indexOutside): Argument {
    if (!this.operations.includes(operation)) this.errors[this.operations.push(operation) - 1] = errorOf;
    this.mayHaveNote = true;
    return {
      key: "within",
      words: [this.operations.indexOf(operation), length],
      use: { buffer: this.buffer, access: "atomic" },
      declare: (name, { word, memory }) => /* wgsl */ `
        fn ${name}(index: i32) -> bool {
          if (index >= 0 && index < ${word(1)}) { return true; }
          if (atomicExchange(&${memory}[0], 1) == 0) {
            atomicStore(&${memory}[1], u32(${word(0)}));
            atomicStore(&${memory}[2], u32(index));
            atomicStore(&${memory}[3], u32(${word(1)}));
          }
          return false;
        }`,
    };
  }

  /** The error for the first bad index that no read has yet ended with. All reads under way get it. */
  collect(): Promise<OssicleError | undefined> {
    if (!this.mayHaveNote) return this.pending;
    this.mayHaveNote = false;
    const pending = Promise.all([this.pending, this.takeNote()])
      .then(([earlier, latest]) => earlier ?? latest)
      .finally(() => {
        if (this.pending === pending) this.pending = NO_NOTE;
      });
    this.pending = pending;
    return pending;
  }

  private async takeNote(): Promise<OssicleError | undefined> {
    const reading = this.queue.read(this.buffer, 0, IndexCheck.BYTES);
    this.queue.write(this.buffer, new Uint8Array(IndexCheck.BYTES));
    const [hasNote, operation, index, length] = new Int32Array((await reading).buffer);
    return hasNote ? this.errors[operation](this.operations[operation], index, length) : undefined;
  }
}
