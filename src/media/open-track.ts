import { transcode } from "#host/media/transcode";
import { ascii, ByteReader } from "./byte-reader.js";
import { type Feed, RewindableFeed } from "./feed.js";
import { openMp3 } from "./mp3.js";
import { holdsFrames, LOOKAHEAD_BYTES, skipId3Tags } from "./mp3-frames.js";
import { openOgg } from "./ogg.js";
import { isOgg } from "./ogg-pages.js";
import { audioError, checkChannel, ForeignAudio, rethrowAsDamage, type Track } from "./track.js";
import { isWav, openWav } from "./wav.js";

/** FLAC, AVI, Matroska, MP4, Flash, ASF and MPEG's two kinds of stream, in whose first bytes MP3 frames may lie. */
const CONTAINER_SIGNATURE = /^(fLaC|RIFF|.E\xdf\xa3|....ftyp|FLV|0&\xb2u|\0\0.\xba|(.{4})?G.{187,191}G.{187,191}G)/s;
const LOWEST_RATE = 1000;
const HIGHEST_RATE = 768_000;
const MOST_CHANNELS = 1024;
const RAW_BLOCK_BYTES = 2 ** 18;

/** Reads a feed's header, and checks that it has `channel`. */
export async function openTrack(feed: Feed, channel?: number): Promise<Track> {
  const { info } = feed;
  const track =
    info.kind === "samples"
      ? rawTrack(feed, info.size, info.sampleRate)
      : await openFile(feed).catch((error) => rethrowAsDamage(info.name, error));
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

async function openFile(feed: Feed): Promise<Track> {
  const rewindable = new RewindableFeed(feed);
  try {
    const track = await openEncoded(rewindable);
    rewindable.forget();
    return track;
  } catch (error) {
    if (error instanceof ForeignAudio) return transcode(rewindable.rewound(), error);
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
  if (!CONTAINER_SIGNATURE.test(ascii(start, 0, 512)) && holdsFrames(start)) return openMp3(reader);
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
