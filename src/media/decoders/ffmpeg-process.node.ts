import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { messageOf } from "../../core/errors.js";
import { audioError, type UnsupportedAudio } from "../track.js";

/** It has a fourth pipe, for a second output. */
export type Ffmpeg = ChildProcessWithoutNullStreams;

/** Only self-contained formats. A playlist in an upload could make ffmpeg read any file or address. */
const FORMATS =
  "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flv,matroska,mov,mpeg,mpegts,mxf,nistsphere,ogg,rm,voc,w64,wav,wv";

export async function startFfmpeg(
  options: readonly string[],
  { fileName, problem }: UnsupportedAudio,
): Promise<Ffmpeg> {
  const child = spawn("ffmpeg", ["-nostdin", "-hide_banner", "-format_whitelist", FORMATS, ...options], {
    stdio: ["pipe", "pipe", "pipe", "pipe"],
    windowsHide: true,
  });
  await once(child, "spawn").catch((error) => {
    const obstacle = error.code === "ENOENT" ? "is not on the PATH" : `does not start (${messageOf(error)})`;
    throw audioError(
      fileName,
      `${problem}, so it needs ffmpeg, which ${obstacle}. Install it from ffmpeg.org or with your package manager`,
    );
  });
  return child as Ffmpeg;
}
