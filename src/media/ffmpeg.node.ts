/** Has the ffmpeg on the PATH turn a file's sound into a stream of WAV. */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { messageOf, OssicleError } from "../core/errors.js";
import { ascii, ByteReader } from "./byte-reader.js";
import { type Feed, streamFeed } from "./feed.js";
import { framingOf, START_BYTES } from "./framing.js";
import { containerOf } from "./signatures.js";
import { audioError, cutShort, type ForeignAudio, type Track } from "./track.js";
import { openWav } from "./wav.js";
import { checkWhole, wholePieces } from "./whole.js";

/** Only those that hold their own sound. A playlist in an upload could make ffmpeg read any file or address. */
const FORMATS =
  "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flv,matroska,mov,mpeg,mpegts,mxf,nistsphere,ogg,rm,voc,w64,wav,wv";
/** Silence fills a late start and any gap, so that times are those of the picture. */
const OUTPUT = "-af aresample=async=1:min_hard_comp=0.02:first_pts=0 -c:a pcm_f32le -f wav -".split(" ");
/** In MPEG's streams, ffmpeg counts time from the earliest track that it uses. So it is given a use for the picture. */
const NULL_OUTPUT = "-map 0:a:0 -map 0:v? -c copy -t 1 -f null -".split(" ");
/** What ffmpeg's lines can mean. It may succeed after the first two kinds. */
const SIGNS = {
  cut: /partial file|ended prematurely|moov atom not found|corrupt input packet|invalid PCM packet/i,
  damage: /while decoding|packet to decoder|decoding error|corrupt decoded/i,
  noAudio: /matches no streams/,
};
/** Written to a pipe, these end with a short packet that ffmpeg takes for a cut. */
const OPEN_ENDED = /^(RIFF....WAVE|caff)/s;
/** The part of ffmpeg, or the input, whose name starts a line. */
const SPEAKER = /^(\[.*?\] |(file|pipe|cache):.*: )/;

export async function openWithFfmpeg(
  feed: Feed,
  { problem, known: { duration, track = 0 } }: ForeignAudio,
): Promise<Track> {
  const { info } = feed;
  const reader = new ByteReader(feed);
  const path = info.kind === "file" ? info.path : undefined;
  const header = await reader.peek(START_BYTES);
  const framing = framingOf(header);
  // An MP4 file was checked when its codec was looked up.
  if (info.kind === "file" && containerOf(header) !== "mp4") await checkWhole(feed, info.size, framing);
  const child = spawn("ffmpeg", optionsFor(path, header, track), { windowsHide: true });
  await once(child, "spawn").catch((error) => {
    const obstacle = error.code === "ENOENT" ? "is not on the PATH" : `does not start (${messageOf(error)})`;
    throw audioError(
      info.name,
      `${problem}, so it needs ffmpeg, which ${obstacle}. Install it from ffmpeg.org or with your package manager`,
    );
  });
  const outcome = outcomeOf(child, path ? [] : wholePieces(reader, framing), info.name, problem);
  const output = streamFeed(info.name, child.stdout);

  async function read(start: number, end: number): Promise<Uint8Array> {
    const piece = await output.read(start, end);
    if (piece.length > 0) return piece;
    const failure = await outcome;
    if (failure) throw failure;
    return piece;
  }

  function stop(): void {
    output[Symbol.dispose]();
    child.kill("SIGKILL");
  }

  try {
    return { ...(await openWav(new ByteReader({ info: output.info, read }))), duration, [Symbol.dispose]: stop };
  } catch (error) {
    stop();
    throw error;
  }
}

function optionsFor(path: string | undefined, header: Uint8Array, track: number): string[] {
  const container = containerOf(header);
  // An MP4 file may end with its index, so ffmpeg keeps a piped one on the disk.
  const piped = container === "mp4" ? ["-read_ahead_limit", "-1", "-i", "cache:pipe:0"] : ["-i", "pipe:0"];
  const input = path ? ["file", "-i", `file:${path}`] : ["cache,pipe", ...piped];
  const options = ["-nostdin", "-v", "error", "-format_whitelist", FORMATS, "-protocol_whitelist", ...input];
  const sound = [...options, "-map", `0:a:${track}`, ...OUTPUT];
  // A broadcast has flaws that cost no sound, so there only sound that does not decode counts.
  if (container === "mpeg") return [...sound, ...NULL_OUTPUT];
  return OPEN_ENDED.test(ascii(header, 0, 12)) ? sound : [...sound, "-xerror"];
}

/** Gives ffmpeg its input, if it has no path for it, and tells in the end what went wrong. */
async function outcomeOf(
  child: ChildProcessWithoutNullStreams,
  input: AsyncIterable<Uint8Array> | [],
  name: string,
  problem: string,
): Promise<OssicleError | undefined> {
  const complaints: { [Kind in keyof typeof SIGNS | "last"]?: string } = {};
  let failedRead: OssicleError | undefined;
  createInterface(child.stderr).on("line", (line) => {
    complaints.last = line.replace(SPEAKER, "").trim() || complaints.last;
    for (const kind of ["cut", "damage", "noAudio"] as const)
      if (SIGNS[kind].test(line)) complaints[kind] ??= complaints.last;
  });
  // Its own errors only mean that ffmpeg has stopped reading.
  pipeline(input, child.stdin).catch((error) => {
    if (error instanceof OssicleError) failedRead = error;
  });
  const [status, signal] = await once(child, "close");
  if (failedRead) return failedRead;
  const { cut, damage, noAudio, last = `it ended with ${signal ?? status}` } = complaints;
  if (cut) return cutShort(name);
  if (noAudio) return audioError(name, "it holds no audio");
  if (status === 0 && !damage) return undefined;
  if (!damage && !child.stdout.readableDidRead)
    return audioError(name, `${problem}, and ffmpeg cannot read it (${last})`);
  return audioError(name, `it is cut short or damaged (${damage ?? last}). To use the rest: ffmpeg -i INPUT rest.flac`);
}
