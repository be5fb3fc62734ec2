import { indexOutside, type OssicleError } from "../core/errors.js";
import type { Argument } from "./argument.js";
import type { Queue } from "./queue.js";

type ErrorOf = typeof indexOutside;

const NO_ERROR: Promise<OssicleError | undefined> = Promise.resolve(undefined);

/**
 * A deferred bounds check, like a device-side assert in CUDA: indices on the GPU cannot be checked before a kernel
 * runs. The kernel skips one that is out of range and records it here, and the next read of any tensor throws.
 */
export class IndexCheck {
  /** An error flag, and then the operation, the index and the length. */
  static readonly BYTES = 16;
  private readonly operations: string[] = [];
  private readonly errors: ErrorOf[] = [];
  private mayHaveError = false;
  private pending = NO_ERROR;

  constructor(
    private readonly buffer: GPUBuffer,
    private readonly queue: Queue,
  ) {}

  /** In a kernel, `name(index)` tells whether an index lies within `length`. */
  within(operation: string, length: number, errorOf: ErrorOf = indexOutside): Argument {
    if (!this.operations.includes(operation)) this.errors[this.operations.push(operation) - 1] = errorOf;
    this.mayHaveError = true;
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

  /** The error for the first bad index that no finished read has reported. All pending reads get it. */
  collect(): Promise<OssicleError | undefined> {
    if (!this.mayHaveError) return this.pending;
    this.mayHaveError = false;
    const pending = Promise.all([this.pending, this.readError()])
      .then(([earlier, latest]) => earlier ?? latest)
      .finally(() => {
        if (this.pending === pending) this.pending = NO_ERROR;
      });
    this.pending = pending;
    return pending;
  }

  private async readError(): Promise<OssicleError | undefined> {
    const reading = this.queue.read(this.buffer, 0, IndexCheck.BYTES);
    this.queue.write(this.buffer, new Uint8Array(IndexCheck.BYTES));
    const [hasError, operation, index, length] = new Int32Array((await reading).buffer);
    return hasError ? this.errors[operation](this.operations[operation], index, length) : undefined;
  }
}
