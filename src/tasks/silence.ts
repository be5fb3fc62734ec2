/** No word is shorter than this. */
const SHORTEST_SPEECH_SECONDS = 0.1;
/** The swing of dither on 16-bit silence. Models turn their input up, and would read that aloud. */
const SILENT_SWING = 4 / 32768;

export function isSilent(samples: Float32Array, sampleRate: number): boolean {
  return (
    samples.length < SHORTEST_SPEECH_SECONDS * sampleRate ||
    samples.every((sample) => Math.abs(sample - samples[0]) <= SILENT_SWING)
  );
}
