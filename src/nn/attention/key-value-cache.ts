import { checkInteger, checkOptions } from "../../core/checks.js";
import type { DType } from "../../core/dtype.js";
import { OssicleError } from "../../core/errors.js";
import { formatShape, sameShape, shapeError } from "../../core/shape.js";
import type { Device } from "../../core/storage.js";
import { indicesFrom, zeros } from "../../tensor/create.js";
import { checkTensors } from "../../tensor/handle.js";
import { keep, scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";

/** The size of a `KeyValueCache`. */
export interface KeyValueCacheOptions {
  /** How many sequences it holds. */
  batch: number;
  /** How many heads each has. */
  heads: number;
  /** The most positions that it will hold. */
  capacity: number;
  /** The width of one head. */
  width: number;
  /** The default is float32. */
  dtype?: DType;
  /** The default is the CPU. */
  device?: Device;
}

/**
 * The keys and values of the positions so far, for decoding step by step. All its memory is taken at the start, and it
 * carries no gradients.
 *
 * @example
 * const cache = new KeyValueCache({ batch: 1, heads: 2, capacity: 10, width: 4 });
 * const step = ones([1, 2, 1, 4]);
 * const { key, value } = cache.append(step, step);
 * attention(step, key, value, { causal: true }).shape; // [1, 2, 1, 4]
 */
export class KeyValueCache implements Disposable {
  /** The keys and the values, as `[batch, heads, capacity, width]`. */
  private readonly stores: readonly Tensor[];
  private filled = 0;
  private rows: number;

  constructor(options: KeyValueCacheOptions) {
    checkOptions("KeyValueCache", options, ["batch", "heads", "capacity", "width", "dtype", "device"]);
    const { batch, heads, capacity, width, dtype, device } = options;
    for (const [name, size] of Object.entries({ batch, heads, capacity, width })) {
      checkInteger(`KeyValueCache: ${name}`, size, 1);
    }
    this.rows = batch;
    // Attention reads values with their positions adjacent, and would otherwise copy them at every step.
    this.stores = keep(
      scope(() => [
        zeros([batch, heads, capacity, width], { dtype, device }),
        zeros([batch, heads, width, capacity], { dtype, device }).transpose(2, 3),
      ]),
    );
  }

  /**
   * How many positions it holds.
   *
   * @example
   * new KeyValueCache({ batch: 1, heads: 1, capacity: 8, width: 1 }).length; // 0
   */
  get length(): number {
    return this.filled;
  }

  /**
   * How many sequences it holds.
   *
   * @example
   * new KeyValueCache({ batch: 3, heads: 1, capacity: 8, width: 1 }).batch; // 3
   */
  get batch(): number {
    return this.rows;
  }

  /**
   * Adds positions, given as `[batch, heads, positions, width]`, and gives views of all that it then holds.
   *
   * @example
   * const cache = new KeyValueCache({ batch: 1, heads: 1, capacity: 8, width: 1 });
   * cache.append(ones([1, 1, 1, 1]), ones([1, 1, 1, 1]));
   * cache.append(zeros([1, 1, 1, 1]), zeros([1, 1, 1, 1])).key; // [[[[1], [0]]]]
   */
  append(key: Tensor, value: Tensor): { key: Tensor; value: Tensor } {
    checkTensors("append", [key, value]);
    const [shape, count] = [this.stores[0].shape.with(0, this.rows), key.shape[2]];
    if (![key, value].every((each) => sameShape(each.shape, shape.with(2, count)))) {
      const expected = `[${shape[0]}, ${shape[1]}, positions, ${shape[3]}]`;
      throw shapeError(
        "append",
        `expected ${expected}, but got ${formatShape(key.shape)} and ${formatShape(value.shape)}`,
      );
    }
    if (this.filled + count > shape[2]) {
      const problem = `${this.filled} positions and ${count} more exceed the capacity of ${shape[2]}`;
      throw new OssicleError("INVALID_ARGUMENT", `append: ${problem}. Make a larger cache.`);
    }
    return scope(() => {
      const [keys, values] = this.held(this.filled + count);
      keys.narrow(2, this.filled, count).copy_(key.detach());
      values.narrow(2, this.filled, count).copy_(value.detach());
      this.filled += count;
      return { key: keys, value: values };
    });
  }

  /**
   * Makes sequence `i` a copy of sequence `parents[i]`, as a beam search needs after each step. With fewer parents than
   * sequences it then holds fewer, which drops those that have ended.
   *
   * @example
   * const cache = new KeyValueCache({ batch: 2, heads: 1, capacity: 8, width: 1 });
   * const step = arange(2).reshape([2, 1, 1, 1]);
   * const { key } = cache.append(step, step);
   * cache.reorder([1, 1]);
   * key.flatten(); // [1, 1]
   */
  reorder(parents: Tensor | readonly number[]): void {
    scope(() => {
      const indices = indicesFrom("reorder: the parents", parents, this.stores[0].device);
      const count = indices.numel();
      if (count < 1 || count > this.rows)
        throw shapeError("reorder", `needs 1 to ${this.rows} parents, but got ${count}`);
      const [keys, values] = this.held();
      for (const dense of [keys, values.transpose(2, 3)])
        dense.narrow(0, 0, count).copy_(dense.indexSelect(0, indices));
      this.rows = count;
    });
  }

  /**
   * Forgets all positions, and keeps the memory. It again holds as many sequences as at first.
   *
   * @example
   * const cache = new KeyValueCache({ batch: 1, heads: 1, capacity: 8, width: 1 });
   * cache.append(ones([1, 1, 3, 1]), ones([1, 1, 3, 1]));
   * cache.clear();
   * cache.length; // 0
   */
  clear(): void {
    [this.filled, this.rows] = [0, this.stores[0].size(0)];
  }

  /**
   * Frees the memory.
   *
   * @example
   * new KeyValueCache({ batch: 1, heads: 1, capacity: 8, width: 1 }).dispose();
   */
  dispose(): void {
    for (const store of this.stores) store.dispose();
  }

  /** @hidden */
  [Symbol.dispose](): void {
    this.dispose();
  }

  private held(length = this.filled): Tensor[] {
    return this.stores.map((store) => store.slice([0, this.rows], null, [0, length]));
  }
}
