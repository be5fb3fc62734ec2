import type { ByteSource } from "../sources/byte-source.js";
import type { Track } from "../track.js";

export const CAN_TRANSCODE: boolean = false;

export const openOrTranscode = (
  byteSource: ByteSource,
  open: (byteSource: ByteSource) => Promise<Track>,
): Promise<Track> => open(byteSource);
