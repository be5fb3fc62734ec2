/// <reference lib="esnext.disposable" preserve="true" />
export { type ChunkOptions, chunk, type OverlapAddOptions, overlapAdd } from "../audio/chunk.js";
export { Resampler, resample } from "../audio/resample/resample.js";
export { fromPcm16 } from "../audio/samples.js";
export { encodeWav } from "../media/encode-wav.js";
export type { Audio, AudioSource, FileSource } from "../media/open-feed.js";
export { type ReadAudioOptions, readAudio, streamAudio } from "../media/read-audio.js";
