import { openTrack } from "../open-track.js";
import type { Track } from "../track.js";
import type { ByteSource } from "./byte-source.js";
import { decodedTrack } from "./decoded-track.js";

/** The engine's half of passing audio to it. In Node, it decodes the bytes itself, unless they are live samples. */
export const receiveTrack = (source: ByteSource, channel?: number): Promise<Track> =>
  (source.info.kind === "decoded" ? decodedTrack : openTrack)(source, channel);
