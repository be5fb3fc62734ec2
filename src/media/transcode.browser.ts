import type { Feed } from "./feed.js";
import type { ForeignAudio, Track } from "./track.js";

export const CAN_TRANSCODE: boolean = false;

export async function transcode(_feed: Feed, foreign: ForeignAudio): Promise<Track> {
  throw foreign;
}
