/** Has the ffmpeg on the PATH turn a file's sound into a stream of WAV. */
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { OssicleError } from "../../core/errors.js";
import { containerOf } from "../containers/signatures.js";
import { openWav } from "../containers/wav.js";
import { ByteReader } from "../sources/byte-reader.js";
import { type ByteSource, streamSource } from "../sources/byte-source.js";
import { audioError, cutShort, type ForeignAudio, type Track } from "../track.js";
import { EXTENT_OUTPUT, extentOf, HEADER_BYTES, readStated } from "./ffmpeg-duration.node.js";
import { type Ffmpeg, startFfmpeg } from "./ffmpeg-process.node.js";

/** Silence fills a late start and any gap, so that times are those of the picture. */
const OUTPUT = "-af aresample=async=1:min_hard_comp=0.02:first_pts=0 -c:a pcm_f32le -f wav -".split(" ");
/**
 * In MPEG's streams, ffmpeg counts time from the earliest track that it uses. So it is given a use for the picture, in a
 * format that takes one without a keyframe.
 */
const PICTURE_OUTPUT = "-map 0:a:0 -map 0:v? -c copy -t 1 -f mpegts pipe:3".split(" ");
const SIGNS = {
  noIndex: /moov atom not found/,
  noAudio: /matches no streams/,
  badPacket: /while decoding|packet to decoder|decoding error/i,
};
/** A capture starts and ends within packets, and a broadcast has flaws. These many hold about half a second. */
const MAX_BAD_PACKETS = 20;
/** How much shorter than stated a file may be. */
const SLACK_SECONDS = 0.5;
/** The part of ffmpeg, or the input, whose name starts a line. */
const SPEAKER = /^(\[.*?\] |(file|pipe|cache):.*: )/;

export async function openWithFfmpeg(byteSource: ByteSource, foreign: ForeignAudio): Promise<Track> {
  const { info } = byteSource;
  const reader = new ByteReader(byteSource);
  const header = await reader.peek(HEADER_BYTES);
  const container = containerOf(header);
  const { duration, track = 0 } = foreign.known;
  const stated =
    container === "mp4" ? { seconds: duration } : container === "mpeg" ? {} : await readStated(header, foreign);

  const path = info.kind === "file" ? info.path : undefined;
  // An MP4 file may end with its index, so ffmpeg keeps a piped one on the disk.
  const piped = container === "mp4" ? ["-read_ahead_limit", "-1", "-i", "cache:pipe:0"] : ["-i", "pipe:0"];
  const input = path ? ["file", "-i", `file:${path}`] : ["cache,pipe", ...piped];
  const second = container === "mpeg" ? PICTURE_OUTPUT : stated.hasOtherTracks ? EXTENT_OUTPUT : [];
  const options = ["-v", "repeat+error", "-protocol_whitelist", ...input, "-map", `0:a:${track}`, ...OUTPUT, ...second];
  const child = await startFfmpeg(options, foreign);
  const outcome = outcomeOf(child, path ? [] : reader.pieces(HEADER_BYTES), foreign);
  const extent = extentOf(child.stdio[3] as Readable);
  const output = streamSource(info.name, child.stdout);

  async function read(start: number, end: number): Promise<Uint8Array> {
    const piece = await output.read(start, end);
    if (piece.length > 0) return piece;
    const failure = await outcome;
    if (failure) throw failure;
    return piece;
  }

  async function* checked({ blocks, sampleRate }: Track): AsyncGenerator<Float32Array[]> {
    let seconds = 0;
    for await (const block of blocks) {
      seconds += block[0].length / sampleRate;
      yield block;
    }
    if (stated.seconds && stated.seconds - Math.max(seconds, await extent) > SLACK_SECONDS)
      throw cutShort(info.name, seconds, stated.seconds);
  }

  function stop(): void {
    output[Symbol.dispose]();
    child.kill("SIGKILL");
  }

  try {
    const wav = await openWav(new ByteReader({ info: output.info, read }));
    return { ...wav, duration: duration ?? stated.seconds, blocks: checked(wav), [Symbol.dispose]: stop };
  } catch (error) {
    stop();
    throw error;
  }
}

/** Gives ffmpeg its input, if it has no path for it, and tells in the end what went wrong. */
async function outcomeOf(
  child: Ffmpeg,
  input: AsyncIterable<Uint8Array> | [],
  { fileName: name, problem }: ForeignAudio,
): Promise<OssicleError | undefined> {
  const counts = { noIndex: 0, noAudio: 0, badPacket: 0 };
  let complaint: string | undefined;
  let failedRead: OssicleError | undefined;
  createInterface(child.stderr).on("line", (line) => {
    complaint = line.replace(SPEAKER, "").trim() || complaint;
    for (const kind of Object.keys(SIGNS) as (keyof typeof SIGNS)[]) if (SIGNS[kind].test(line)) counts[kind]++;
  });
  // Its own errors only mean that ffmpeg has stopped reading.
  pipeline(input, child.stdin).catch((error) => {
    if (error instanceof OssicleError) failedRead = error;
  });
  const [status, signal] = await once(child, "close");
  complaint ??= `it ended with ${signal ?? status}`;
  if (failedRead) return failedRead;
  if (counts.noIndex > 0) return audioError(name, "it is cut short, before its index");
  if (counts.noAudio > 0) return audioError(name, "it holds no audio");
  if (status === 0 && counts.badPacket <= MAX_BAD_PACKETS) return undefined;
  if (counts.badPacket === 0 && !child.stdout.readableDidRead)
    return audioError(name, `${problem}, and ffmpeg cannot read it (${complaint})`);
  return audioError(name, `it is damaged (${complaint}). To use the rest: ffmpeg -i INPUT rest.flac`);
}
