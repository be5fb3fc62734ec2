interface Block {
  address: number;
  size: number;
}

/** An address-ordered first-fit free list. Taking the lowest block keeps the touched part of the heap small. */
export class Allocator {
  /** In address order, and never adjacent. */
  private readonly free: Block[] = [];

  /** The address of `size` free bytes, or `undefined` if no block is that large. */
  take(size: number): number | undefined {
    let index = 0;
    while (index < this.free.length && this.free[index].size < size) index++;
    const block: Block | undefined = this.free[index];
    if (!block) return undefined;
    block.address += size;
    block.size -= size;
    if (block.size === 0) this.free.splice(index, 1);
    return block.address - size;
  }

  /** Frees a range, and coalesces it with its free neighbours. */
  give(address: number, size: number): void {
    const index = this.firstBlockAfter(address);
    const before: Block | undefined = index > 0 ? this.free[index - 1] : undefined;
    const after: Block | undefined = this.free[index];
    const joinsBefore = before !== undefined && before.address + before.size === address;
    const joinsAfter = after?.address === address + size;
    if (joinsBefore && joinsAfter) {
      before.size += size + after.size;
      this.free.splice(index, 1);
    } else if (joinsBefore) {
      before.size += size;
    } else if (joinsAfter) {
      after.address = address;
      after.size += size;
    } else {
      this.free.splice(index, 0, { address, size });
    }
  }

  /** How many bytes are free directly below `end`. */
  freeBelow(end: number): number {
    const last = this.free.at(-1);
    return last && last.address + last.size === end ? last.size : 0;
  }

  private firstBlockAfter(address: number): number {
    let low = 0;
    let high = this.free.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.free[middle].address < address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
