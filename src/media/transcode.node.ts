import type { Feed } from "./feed.js";
import type { ForeignAudio, Track } from "./track.js";

/** Whether audio that Ossicle does not decode itself has another chance. */
export const CAN_TRANSCODE: boolean = true;

export async function transcode(feed: Feed, foreign: ForeignAudio): Promise<Track> {
  return (await import("./ffmpeg.node.js")).openWithFfmpeg(feed, foreign);
}
