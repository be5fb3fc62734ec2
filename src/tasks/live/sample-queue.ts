import { joinArrays } from "../../core/arrays.js";
import { Condition } from "../../core/condition.js";
import type { ByteSource, DecodedInfo } from "../../media/sources/byte-source.js";

/** In seconds: the least audio that is worth a message to the engine, and the most that one carries. */
const PIECE = { min: 0.08, max: 20 };

/** Live samples that wait for the engine. A read takes all that have come, so an engine that is behind gets more. */
export class SampleQueue implements ByteSource {
  readonly info: DecodedInfo;
  isEnded = false;
  private pieces: Float32Array[] = [];
  private length = 0;
  private readonly changes = new Condition();

  constructor(sampleRate: number) {
    this.info = { kind: "decoded", name: "the live audio", sampleRate, channels: 1, duration: undefined };
  }

  push(samples: Float32Array): void {
    this.pieces.push(samples);
    this.length += samples.length;
    this.changes.notify();
  }

  end(): void {
    this.isEnded = true;
    this.changes.notify();
  }

  /** For when nothing will read it any more. */
  discard(): void {
    [this.pieces, this.length] = [[], 0];
    this.end();
  }

  whenReady(): Promise<void> {
    return this.changes.until(() => this.length < PIECE.max * this.info.sampleRate);
  }

  readonly read = async (): Promise<Uint8Array> => {
    const { sampleRate } = this.info;
    await this.changes.until(() => this.isEnded || this.length >= PIECE.min * sampleRate);
    let [count, room] = [0, PIECE.max * sampleRate];
    while (count < this.pieces.length && this.pieces[count].length <= room) room -= this.pieces[count++].length;
    const taken = this.pieces.splice(0, count);
    if (this.pieces.length > 0) {
      taken.push(this.pieces[0].subarray(0, room));
      this.pieces[0] = this.pieces[0].subarray(room);
    }
    const samples = joinArrays(Float32Array, taken);
    this.length -= samples.length;
    this.changes.notify();
    return new Uint8Array(samples.buffer);
  };
}
