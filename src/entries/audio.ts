/// <reference lib="esnext.disposable" preserve="true" />
export { type ChunkOptions, chunk, type OverlapAddOptions, overlapAdd } from "../audio/chunk.js";
export { interpolate } from "../audio/interpolate.js";
export { Resampler, resample } from "../audio/resample/resample.js";
export { fromPcm16 } from "../audio/samples.js";
export { type LogMelOptions, logMel, type MelOptions, melSpectrogram } from "../audio/spectrum/mel.js";
export { type FrameOptions, type StftOptions, stft } from "../audio/spectrum/stft.js";
export { encodeWav } from "../media/containers/encode-wav.js";
export { type ReadAudioOptions, readAudio, streamAudio } from "../media/read-audio.js";
export type { Audio, AudioSource, FileSource } from "../media/sources/open-source.js";
