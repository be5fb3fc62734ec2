import { openOrTranscode } from "#host/media/decoders/transcode";
import { openMp3 } from "./containers/mp3.js";
import { hasFrameSync, LOOKAHEAD_BYTES, skipId3Tags } from "./containers/mp3-frames.js";
import { openOgg } from "./containers/ogg.js";
import { isOgg } from "./containers/ogg-pages.js";
import { containerOf } from "./containers/signatures.js";
import { isWav, openWav } from "./containers/wav.js";
import { ByteReader } from "./sources/byte-reader.js";
import type { ByteSource } from "./sources/byte-source.js";
import { audioError, checkChannel, MAX_RATE, MIN_RATE, rethrowAsBadAudio, type Track } from "./track.js";

const MAX_CHANNELS = 1024;
const RAW_BLOCK_BYTES = 2 ** 18;

/** Reads a source's header, and checks that it has `channel`. */
export async function openTrack(byteSource: ByteSource, channel?: number): Promise<Track> {
  const { info } = byteSource;
  const track =
    info.kind === "samples"
      ? rawTrack(byteSource, info.size, info.sampleRate)
      : await openOrTranscode(byteSource, openEncoded).catch((error) => rethrowAsBadAudio(info.name, error));
  try {
    if (track.sampleRate < MIN_RATE || track.sampleRate > MAX_RATE) {
      throw audioError(info.name, `its rate is ${track.sampleRate} Hz, outside ${MIN_RATE} to ${MAX_RATE} Hz`);
    }
    if (track.channels > MAX_CHANNELS) {
      throw audioError(info.name, `it has ${track.channels} channels, past the limit of ${MAX_CHANNELS}`);
    }
    checkChannel(track, channel);
    return track;
  } catch (error) {
    track[Symbol.dispose]();
    throw error;
  }
}

/** The format is sniffed from the content, never taken from the name. */
async function openEncoded(byteSource: ByteSource): Promise<Track> {
  const reader = new ByteReader(byteSource);
  await skipId3Tags(reader);
  const start = await reader.peek(LOOKAHEAD_BYTES);
  if (start.length === 0) throw audioError(byteSource.info.name, "it is empty");
  if (isWav(start)) return openWav(reader);
  if (isOgg(start)) return openOgg(reader);
  if (!containerOf(start) && hasFrameSync(start)) return openMp3(reader);
  return (await import("./containers/demux.js")).openContainer(reader);
}

function rawTrack({ info, read }: ByteSource, size: number, sampleRate: number): Track {
  async function* blocks(): AsyncGenerator<Float32Array[]> {
    for (let start = 0; start < size; start += RAW_BLOCK_BYTES)
      yield [new Float32Array((await read(start, start + RAW_BLOCK_BYTES)).buffer)];
  }
  const duration = size / Float32Array.BYTES_PER_ELEMENT / sampleRate;
  return { name: info.name, sampleRate, channels: 1, duration, blocks: blocks(), [Symbol.dispose]() {} };
}
