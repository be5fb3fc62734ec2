import { openOrTranscode } from "#host/media/transcode";
import { ByteReader } from "./byte-reader.js";
import type { Feed } from "./feed.js";
import { openMp3 } from "./mp3.js";
import { holdsFrames, LOOKAHEAD_BYTES, skipId3Tags } from "./mp3-frames.js";
import { openOgg } from "./ogg.js";
import { isOgg } from "./ogg-pages.js";
import { containerOf } from "./signatures.js";
import { audioError, checkChannel, HIGHEST_RATE, LOWEST_RATE, rethrowAsDamage, type Track } from "./track.js";
import { isWav, openWav } from "./wav.js";

const MOST_CHANNELS = 1024;
const RAW_BLOCK_BYTES = 2 ** 18;

/** Reads a feed's header, and checks that it has `channel`. */
export async function openTrack(feed: Feed, channel?: number): Promise<Track> {
  const { info } = feed;
  const track =
    info.kind === "samples"
      ? rawTrack(feed, info.size, info.sampleRate)
      : await openOrTranscode(feed, openEncoded).catch((error) => rethrowAsDamage(info.name, error));
  try {
    if (track.sampleRate < LOWEST_RATE || track.sampleRate > HIGHEST_RATE) {
      throw audioError(info.name, `its rate is ${track.sampleRate} Hz, outside ${LOWEST_RATE} to ${HIGHEST_RATE} Hz`);
    }
    if (track.channels > MOST_CHANNELS) {
      throw audioError(info.name, `it has ${track.channels} channels, past the limit of ${MOST_CHANNELS}`);
    }
    checkChannel(track, channel);
    return track;
  } catch (error) {
    track[Symbol.dispose]();
    throw error;
  }
}

/** The format is told by the content, never by the name. */
async function openEncoded(feed: Feed): Promise<Track> {
  const reader = new ByteReader(feed);
  await skipId3Tags(reader);
  const start = await reader.peek(LOOKAHEAD_BYTES);
  if (start.length === 0) throw audioError(feed.info.name, "it is empty");
  if (isWav(start)) return openWav(reader);
  if (isOgg(start)) return openOgg(reader);
  if (!containerOf(start) && holdsFrames(start)) return openMp3(reader);
  return (await import("./container.js")).openContainer(reader);
}

function rawTrack({ info, read }: Feed, size: number, sampleRate: number): Track {
  async function* blocks(): AsyncGenerator<Float32Array[]> {
    for (let start = 0; start < size; start += RAW_BLOCK_BYTES)
      yield [new Float32Array((await read(start, start + RAW_BLOCK_BYTES)).buffer)];
  }
  const duration = size / Float32Array.BYTES_PER_ELEMENT / sampleRate;
  return { name: info.name, sampleRate, channels: 1, duration, blocks: blocks(), [Symbol.dispose]() {} };
}
