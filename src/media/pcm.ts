/** Samples without a container. */
import { joinArrays } from "../core/arrays.js";
import { dataViewOf } from "./sources/byte-reader.js";

export type ReadSample = (view: DataView, offset: number) => number;

export const readMuLaw: ReadSample = (view, at) => fromMuLaw(view.getUint8(at)) / 2 ** 15;
export const readALaw: ReadSample = (view, at) => fromALaw(view.getUint8(at)) / 2 ** 15;

/** By ffmpeg's names. */
const ENCODINGS = {
  s16le: [2, (view, at) => view.getInt16(at, true) / 2 ** 15],
  f32le: [4, (view, at) => view.getFloat32(at, true)],
  mulaw: [1, readMuLaw],
  alaw: [1, readALaw],
} satisfies Record<string, [bytes: number, ReadSample]>;

export type PcmEncoding = keyof typeof ENCODINGS;

/** Decodes mono samples from pieces that may end within one. */
export class PcmDecoder {
  private rest: Uint8Array = new Uint8Array();

  constructor(private readonly encoding: PcmEncoding) {}

  push(piece: Uint8Array): Float32Array {
    const [[size, readSample], bytes] = [ENCODINGS[this.encoding], joinArrays(Uint8Array, [this.rest, piece])];
    const [view, samples] = [dataViewOf(bytes), new Float32Array(Math.floor(bytes.length / size))];
    for (let index = 0; index < samples.length; index++) samples[index] = readSample(view, index * size);
    this.rest = bytes.slice(samples.length * size);
    return samples;
  }
}

// ITU-T G.711: a sign, three bits of exponent and four of mantissa.

function fromMuLaw(code: number): number {
  const bits = ~code;
  const magnitude = ((((bits & 15) << 3) + 132) << ((bits >> 4) & 7)) - 132;
  return bits & 128 ? -magnitude : magnitude;
}

function fromALaw(code: number): number {
  const bits = code ^ 0x55;
  const [exponent, step] = [(bits >> 4) & 7, ((bits & 15) << 4) + 8];
  const magnitude = exponent === 0 ? step : (step + 256) << (exponent - 1);
  return bits & 128 ? magnitude : -magnitude;
}
