import type { Feed } from "./feed.js";
import type { Track } from "./track.js";

export const CAN_TRANSCODE: boolean = false;

export const openOrTranscode = (feed: Feed, open: (feed: Feed) => Promise<Track>): Promise<Track> => open(feed);
