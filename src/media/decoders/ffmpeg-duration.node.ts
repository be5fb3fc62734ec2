/** A file's stated duration, and where its tracks really end. ffmpeg reads a truncated file without an error. */
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { ascii } from "../sources/byte-reader.js";
import type { UnsupportedAudio } from "../track.js";
import { startFfmpeg } from "./ffmpeg-process.node.js";

export interface StatedDuration {
  readonly seconds?: number;
  /** The duration may then be another track's. */
  readonly hasOtherTracks?: boolean;
}

export const HEADER_BYTES = 2 ** 18;
/** Lists the times of all packets. */
export const EXTENT_OUTPUT = "-map 0:a -map 0:V? -map 0:s? -c copy -copyinkf -f framecrc pipe:3".split(" ");
/** A writer that cannot seek leaves a size just under 2 or 4 GiB, and a duration to match. */
const OPEN_ENDED = /^(RIFF...|FORM)[\x7f\xff]/s;

/** Through a pipe, since in a file ffmpeg would estimate the duration from the size. */
export async function readStatedDuration(header: Uint8Array, unsupported: UnsupportedAudio): Promise<StatedDuration> {
  if (OPEN_ENDED.test(ascii(header, 0, 8))) return {};
  const child = await startFfmpeg(["-protocol_whitelist", "pipe", "-i", "pipe:0"], unsupported);
  child.stdin.on("error", () => {}).end(header);
  const log = await text(child.stderr);
  const [hours, minutes, seconds, start] =
    /^ {2}Duration: (\d+):(\d+):([\d.]+)(?:, start: ([\d.]+))?/m
      .exec(log)
      ?.slice(1)
      .map((field = "0") => Number(field)) ?? [];
  const total = 3600 * hours + 60 * minutes + seconds - start;
  return total > 0 ? { seconds: total, hasOtherTracks: /^\s+Stream #0:1\b/m.test(log) } : {};
}

/** The end of the latest packet that `EXTENT_OUTPUT` lists, in seconds. */
export async function extentOf(list: Readable): Promise<number> {
  const timeBases: number[] = [];
  let extent = 0;
  for await (const line of createInterface(list)) {
    const [, stream, numerator, denominator] = /^#tb (\d+): (\d+)\/(\d+)/.exec(line)?.map(Number) ?? [];
    if (denominator) timeBases[stream] = numerator / denominator;
    const [track, , time, duration] = line.split(",", 4).map(Number);
    extent = Math.max(extent, (time + duration) * timeBases[track] || 0);
  }
  return extent;
}
