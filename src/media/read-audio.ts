import { Resampler } from "../audio/resample/resample.js";
import { joinSamples } from "../audio/samples.js";
import { checkInteger, messageOf, OssicleError } from "../core/errors.js";
import { ascii, ByteReader } from "./byte-reader.js";
import type { Feed } from "./feed.js";
import { meanOf } from "./mixer.js";
import { openMp3 } from "./mp3.js";
import { holdsFrames, LOOKAHEAD_BYTES, skipId3Tags } from "./mp3-frames.js";
import { openOgg } from "./ogg.js";
import { isOgg } from "./ogg-pages.js";
import { type Audio, type AudioSource, openFeed } from "./open-feed.js";
import { audioError, type Track } from "./track.js";
import { isWav, openWav } from "./wav.js";

export interface ReadAudioOptions {
  /** The rate to convert to. The default is the file's own. */
  sampleRate?: number;
  /** The channel to take, counted from 0. The default is the mean of all. */
  channel?: number;
}

/** FLAC, AVI, Matroska and MP4, in whose first bytes MP3 frames may lie. */
const CONTAINER_SIGNATURE = /^(fLaC|RIFF|.E\xdf\xa3|....ftyp)/s;
const LOWEST_RATE = 1000;
const HIGHEST_RATE = 768_000;
/** Pieces of about this many samples keep the cost of each step's set-up small. */
const PIECE_SAMPLES = 2 ** 16;

/**
 * A whole recording as mono samples.
 *
 * @example
 * const { samples } = await readAudio("talk.mp3", { sampleRate: 16_000 });
 */
export async function readAudio(source: AudioSource, options: ReadAudioOptions = {}): Promise<Audio> {
  const pieces: Audio[] = [];
  for await (const piece of streamAudio(source, options)) pieces.push(piece);
  return { samples: joinSamples(pieces.map(({ samples }) => samples)), sampleRate: pieces[0].sampleRate };
}

/**
 * A recording as pieces of mono samples, at least one, in memory that does not grow with its length.
 *
 * @example
 * for await (const { samples } of streamAudio("lecture.flac")) meter.add(samples);
 */
export async function* streamAudio(source: AudioSource, options: ReadAudioOptions = {}): AsyncGenerator<Audio> {
  using feed = await openFeed(source);
  using track = await openTrack(feed, options.channel);
  const { sampleRate = track.sampleRate, channel } = options;
  for await (const samples of monoPieces(track, sampleRate, channel)) yield { samples, sampleRate };
}

/** Reads a feed's header, and checks that it has `channel`. */
export async function openTrack(feed: Feed, channel?: number): Promise<Track> {
  const { info } = feed;
  const track =
    info.kind === "samples"
      ? rawTrack(feed, info.size, info.sampleRate)
      : await openEncoded(feed).catch((error) => rethrow(info.name, error));
  try {
    if (track.sampleRate < LOWEST_RATE || track.sampleRate > HIGHEST_RATE) {
      throw audioError(info.name, `its rate is ${track.sampleRate} Hz, outside ${LOWEST_RATE} to ${HIGHEST_RATE} Hz`);
    }
    if (channel !== undefined) checkInteger(`The channel of ${info.name}`, channel, 0, track.channels - 1);
    return track;
  } catch (error) {
    track[Symbol.dispose]();
    throw error;
  }
}

export async function* monoPieces(
  track: Track,
  sampleRate: number,
  channel?: number,
  mix = meanOf,
): AsyncGenerator<Float32Array> {
  const resampler = sampleRate === track.sampleRate ? undefined : new Resampler(track.sampleRate, sampleRate);
  const held: Float32Array[] = [];
  let heldSamples = 0;

  function release(): Float32Array {
    const samples = joinSamples(held.splice(0));
    heldSamples = 0;
    if (!allFinite(samples)) throw audioError(track.name, "some of its samples are NaN or infinite");
    return resampler?.push(samples) ?? samples;
  }

  for await (const channels of blocksOf(track)) {
    held.push(channel === undefined ? mix(channels) : channels[channel]);
    heldSamples += channels[0].length;
    if (heldSamples >= PIECE_SAMPLES) yield release();
  }
  yield resampler ? joinSamples([release(), resampler.flush()]) : release();
}

/** The format is told by the content, never by the name. */
async function openEncoded(feed: Feed): Promise<Track> {
  const reader = new ByteReader(feed);
  await skipId3Tags(reader);
  const start = await reader.peek(LOOKAHEAD_BYTES);
  if (start.length === 0) throw audioError(feed.info.name, "it is empty");
  if (isWav(start)) return openWav(reader);
  if (isOgg(start)) return openOgg(reader);
  if (!CONTAINER_SIGNATURE.test(ascii(start, 0, 8)) && holdsFrames(start)) return openMp3(reader);
  return (await import("./container.js")).openContainer(reader);
}

async function* blocksOf({ name, blocks }: Track): AsyncGenerator<Float32Array[]> {
  try {
    yield* blocks;
  } catch (error) {
    rethrow(name, error);
  }
}

/** Parsers and decoders throw errors of their own at bytes that make no sense. */
function rethrow(name: string, error: unknown): never {
  throw error instanceof OssicleError ? error : audioError(name, `it is damaged (${messageOf(error)})`);
}

function rawTrack({ info, read }: Feed, size: number, sampleRate: number): Track {
  const step = PIECE_SAMPLES * Float32Array.BYTES_PER_ELEMENT;
  async function* blocks(): AsyncGenerator<Float32Array[]> {
    for (let start = 0; start < size; start += step) yield [new Float32Array((await read(start, start + step)).buffer)];
  }
  const duration = size / Float32Array.BYTES_PER_ELEMENT / sampleRate;
  return { name: info.name, sampleRate, channels: 1, duration, blocks: blocks(), [Symbol.dispose]() {} };
}

function allFinite(samples: Float32Array): boolean {
  let total = 0;
  for (let i = 0; i < samples.length; i++) total += samples[i];
  return Number.isFinite(total);
}
