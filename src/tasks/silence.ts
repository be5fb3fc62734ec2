/** The swing of dither on 16-bit silence. Models turn their input up, and would read that aloud. */
const SILENT_SWING = 4 / 32768;

export const isSilent = (samples: Float32Array): boolean =>
  samples.every((sample) => Math.abs(sample - samples[0]) <= SILENT_SWING);
