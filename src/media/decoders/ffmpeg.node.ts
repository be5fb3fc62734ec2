/** Transcodes a file's audio to a WAV stream with the ffmpeg on the PATH. */
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { OssicleError } from "../../core/errors.js";
import { containerOf } from "../containers/signatures.js";
import { openWav } from "../containers/wav.js";
import { ByteReader } from "../sources/byte-reader.js";
import { type ByteSource, streamSource } from "../sources/byte-source.js";
import { audioError, type Track, truncatedError, type UnsupportedAudio } from "../track.js";
import { EXTENT_OUTPUT, extentOf, HEADER_BYTES, readStatedDuration } from "./ffmpeg-duration.node.js";
import { type Ffmpeg, startFfmpeg } from "./ffmpeg-process.node.js";

/** Silence fills a late start and any gap, so that times match the video's. */
const OUTPUT = "-af aresample=async=1:min_hard_comp=0.02:first_pts=0 -c:a pcm_f32le -f wav -".split(" ");
/**
 * In MPEG streams, ffmpeg counts time from the earliest track that it uses. So a dummy output uses the video, in a
 * format that accepts it without a keyframe.
 */
const VIDEO_OUTPUT = "-map 0:a:0 -map 0:v? -c copy -t 1 -f mpegts pipe:3".split(" ");
const ERROR_PATTERNS = {
  noIndex: /moov atom not found/,
  noAudio: /matches no streams/,
  badPacket: /while decoding|packet to decoder|decoding error/i,
};
/** A capture starts and ends mid-packet, and a broadcast has errors. This many packets are about half a second. */
const MAX_BAD_PACKETS = 20;
/** How much shorter than stated a file may be. */
const TOLERANCE_SECONDS = 0.5;
/** The name of an ffmpeg component, or of the input, at the start of a log line. */
const LOG_PREFIX = /^(\[.*?\] |(file|pipe|cache):.*: )/;

export async function openWithFfmpeg(byteSource: ByteSource, unsupported: UnsupportedAudio): Promise<Track> {
  const { info } = byteSource;
  const reader = new ByteReader(byteSource);
  const header = await reader.peek(HEADER_BYTES);
  const container = containerOf(header);
  const { duration, track = 0 } = unsupported.known;
  const stated =
    container === "mp4"
      ? { seconds: duration }
      : container === "mpeg"
        ? {}
        : await readStatedDuration(header, unsupported);

  const path = info.kind === "file" ? info.path : undefined;
  // An MP4 file may end with its index, so ffmpeg keeps a piped one on the disk.
  const piped = container === "mp4" ? ["-read_ahead_limit", "-1", "-i", "cache:pipe:0"] : ["-i", "pipe:0"];
  const input = path ? ["file", "-i", `file:${path}`] : ["cache,pipe", ...piped];
  const second = container === "mpeg" ? VIDEO_OUTPUT : stated.hasOtherTracks ? EXTENT_OUTPUT : [];
  const options = ["-v", "repeat+error", "-protocol_whitelist", ...input, "-map", `0:a:${track}`, ...OUTPUT, ...second];
  const child = await startFfmpeg(options, unsupported);
  const outcome = outcomeOf(child, path ? [] : reader.pieces(HEADER_BYTES), unsupported);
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
    if (stated.seconds && stated.seconds - Math.max(seconds, await extent) > TOLERANCE_SECONDS)
      throw truncatedError(info.name, seconds, stated.seconds);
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

/** Pipes the input to ffmpeg, unless it has a path, and resolves at its exit with the failure, if any. */
async function outcomeOf(
  child: Ffmpeg,
  input: AsyncIterable<Uint8Array> | [],
  { fileName: name, problem }: UnsupportedAudio,
): Promise<OssicleError | undefined> {
  const counts = { noIndex: 0, noAudio: 0, badPacket: 0 };
  let lastError: string | undefined;
  let failedRead: OssicleError | undefined;
  createInterface(child.stderr).on("line", (line) => {
    lastError = line.replace(LOG_PREFIX, "").trim() || lastError;
    for (const kind of Object.keys(ERROR_PATTERNS) as (keyof typeof ERROR_PATTERNS)[])
      if (ERROR_PATTERNS[kind].test(line)) counts[kind]++;
  });
  // The pipe's own errors only mean that ffmpeg has stopped reading.
  pipeline(input, child.stdin).catch((error) => {
    if (error instanceof OssicleError) failedRead = error;
  });
  const [status, signal] = await once(child, "close");
  lastError ??= `it ended with ${signal ?? status}`;
  if (failedRead) return failedRead;
  if (counts.noIndex > 0) return audioError(name, "it is cut short, before its index");
  if (counts.noAudio > 0) return audioError(name, "it holds no audio");
  if (status === 0 && counts.badPacket <= MAX_BAD_PACKETS) return undefined;
  if (counts.badPacket === 0 && !child.stdout.readableDidRead)
    return audioError(name, `${problem}, and ffmpeg cannot read it (${lastError})`);
  return audioError(name, `it is damaged (${lastError}). To use the rest: ffmpeg -i INPUT rest.flac`);
}
