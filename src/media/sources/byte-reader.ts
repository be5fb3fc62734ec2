import { joinArrays } from "../../core/arrays.js";
import type { ByteSource } from "./byte-source.js";

const READ_BYTES = 2 ** 18;

/** A buffered sequential reader. A read returns fewer bytes than asked only at the end of the source. */
export class ByteReader {
  private buffered = new Uint8Array();
  private fetched = 0;

  constructor(readonly byteSource: ByteSource) {}

  /** How many bytes have been taken. */
  get position(): number {
    return this.fetched - this.buffered.length;
  }

  async peek(count: number): Promise<Uint8Array> {
    const pieces: Uint8Array[] = [this.buffered];
    let length = this.buffered.length;
    while (length < count) {
      const piece = await this.byteSource.read(this.fetched, this.fetched + READ_BYTES);
      if (piece.length === 0) break;
      pieces.push(piece);
      length += piece.length;
      this.fetched += piece.length;
    }
    if (pieces.length > 1) this.buffered = joinArrays(Uint8Array, pieces);
    return this.buffered.subarray(0, count);
  }

  async take(count: number): Promise<Uint8Array> {
    const bytes = await this.peek(count);
    this.buffered = this.buffered.subarray(bytes.length);
    return bytes;
  }

  /** The next `count` bytes, or all that are left, in pieces of at most `size`. */
  async *pieces(size: number, count = Infinity): AsyncGenerator<Uint8Array> {
    for (let left = count; left > 0; left -= size) {
      const piece = await this.take(Math.min(size, left));
      if (piece.length === 0) return;
      yield piece;
    }
  }

  async skip(count: number): Promise<void> {
    for await (const _ of this.pieces(READ_BYTES, count));
  }
}

export function ascii(bytes: Uint8Array, start: number, length = 4): string {
  return String.fromCharCode(...bytes.subarray(start, start + length));
}

export function dataViewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
