import type { InputAudioTrack } from "mediabunny";
import type { DecodedAudio } from "../track.js";

/** Decodes a codec that Ossicle lacks with the host's own decoder, if it has one. Node has none. */
export async function decodeWithHost(_track: InputAudioTrack): Promise<DecodedAudio | undefined> {
  return undefined;
}
