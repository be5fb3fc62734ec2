import { joinArrays } from "../core/arrays.js";
import { checkOptions } from "../core/checks.js";
import { meanOf, phaseSafeDownmixer } from "./downmix.js";
import { monoPieces } from "./mono.js";
import { openTrack } from "./open-track.js";
import { type Audio, type AudioSource, openByteSource } from "./sources/open-source.js";

/** What `readAudio` and `streamAudio` make of a file. */
export interface ReadAudioOptions {
  /** The rate to convert to. The default is the file's own. */
  sampleRate?: number;
  /** The channel to take, counted from 0. The default is the mean of all. */
  channel?: number;
}

/**
 * A whole recording as mono samples.
 *
 * @example
 * const { samples } = await readAudio("talk.mp3", { sampleRate: 16_000 });
 */
export async function readAudio(source: AudioSource, options: ReadAudioOptions = {}): Promise<Audio> {
  const pieces: Audio[] = [];
  for await (const piece of streamAudio(source, options)) pieces.push(piece);
  return {
    samples: joinArrays(
      Float32Array,
      pieces.map(({ samples }) => samples),
    ),
    sampleRate: pieces[0].sampleRate,
  };
}

/**
 * A recording as pieces of mono samples, at least one, in memory that does not grow with its length.
 *
 * @example
 * for await (const { samples } of streamAudio("talk.mp3")) console.log(samples.length);
 */
export function streamAudio(source: AudioSource, options: ReadAudioOptions = {}): AsyncGenerator<Audio> {
  return streamMixed(source, options, meanOf);
}

/** `streamAudio` with the channels mixed as the tasks mix them. */
export function streamMono(source: AudioSource, options: ReadAudioOptions): AsyncGenerator<Audio> {
  return streamMixed(source, options, phaseSafeDownmixer());
}

async function* streamMixed(source: AudioSource, options: ReadAudioOptions, mix: typeof meanOf): AsyncGenerator<Audio> {
  checkOptions("readAudio", options, ["sampleRate", "channel"]);
  using byteSource = await openByteSource(source);
  using track = await openTrack(byteSource, options.channel);
  const { sampleRate = track.sampleRate, channel } = options;
  for await (const samples of monoPieces(track, sampleRate, { channel, mix })) yield { samples, sampleRate };
}
