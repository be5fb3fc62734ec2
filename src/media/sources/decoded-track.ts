import { checkChannel, type Track } from "../track.js";
import type { ByteSource, DecodedInfo } from "./byte-source.js";

/** A track that the caller decodes, or takes from a live source. */
export async function decodedTrack({ info, read }: ByteSource, channel?: number): Promise<Track> {
  const { name, sampleRate, channels, duration } = info as DecodedInfo;
  checkChannel({ name, channels }, channel);

  async function* blocks(): AsyncGenerator<Float32Array[]> {
    for (let bytes = await read(0, Infinity); bytes.length > 0; bytes = await read(0, Infinity)) {
      const samples = new Float32Array(bytes.buffer);
      const length = samples.length / channels;
      yield Array.from({ length: channels }, (_, index) => samples.subarray(index * length, (index + 1) * length));
    }
  }

  return { name, sampleRate, channels, duration, blocks: blocks(), [Symbol.dispose]() {} };
}
