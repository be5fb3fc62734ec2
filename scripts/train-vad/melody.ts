import { SAMPLE_RATE } from "../../dist/models/vad/network.js";
import type { Random } from "../../test/support/random.ts";

const TABLE_SAMPLES = 512;

/**
 * A solo instrument, siren or cry: harmonics like a voice's, but of one timbre throughout. The recordings of music are
 * mostly of ensembles. Gives the sample at which it ends.
 */
export function addMelody(samples: Float32Array, from: number, gain: number, random: Random): number {
  const basePitch = random.logUniform(90, 800);
  const table = waveformOf(basePitch, random);
  const [vibratoRate, vibratoDepth] = [random.uniform(4, 9), random.logUniform(0.002, 0.04)];
  const [glide, jitter] = [basePitch > 350 && random.chance(0.5) ? 0.3 : 0.02, random.logUniform(1e-5, 1e-3)];
  const end = from + Math.floor(random.uniform(1, 5) * SAMPLE_RATE);
  let [at, phase] = [from, 0];
  while (at < end) {
    const length = Math.floor(random.logUniform(0.1, glide > 0.1 ? 1.5 : 0.8) * SAMPLE_RATE);
    const [attack, decay] = [random.logUniform(80, 1600), random.chance(0.4) ? random.uniform(0, 3) : 0];
    const [slope, arch] = [random.uniform(-glide, glide), random.uniform(0, glide)];
    let pitch = basePitch * 2 ** (Math.round(random.uniform(-6, 6)) / 12);
    for (let index = Math.max(-at, 0); index < Math.min(length, samples.length - at); index++) {
      const share = index / length;
      const vibrato = vibratoDepth * Math.sin((2 * Math.PI * vibratoRate * index) / SAMPLE_RATE);
      pitch *= 1 + random.uniform(-jitter, jitter);
      phase = (phase + (pitch * (1 + vibrato + slope * share + 4 * arch * share * (1 - share))) / SAMPLE_RATE) % 1;
      const envelope = Math.min(index / attack, (length - index) / attack, 1) / (1 + decay * share) ** 2;
      samples[at + index] += gain * envelope * table[Math.floor(phase * TABLE_SAMPLES)];
    }
    at += length + (random.chance(0.5) ? 0 : Math.floor(random.uniform(0, 0.4) * SAMPLE_RATE));
  }
  return at;
}

/** One period at a level of 1, with a slope and a resonance. */
function waveformOf(pitch: number, random: Random): Float32Array {
  const [slope, resonance] = [random.uniform(0.3, 2), random.logUniform(500, 3500)];
  const amplitudes = Array.from({ length: Math.floor(5500 / pitch) }, (_, index) => {
    const boost = 1 + 5 * Math.exp(-8 * Math.log(((index + 1) * pitch) / resonance) ** 2);
    return (random.uniform(0.3, 1) * boost) / (index + 1) ** slope;
  });
  const scale = Math.SQRT2 / Math.hypot(...amplitudes);
  return new Float32Array(TABLE_SAMPLES).map((_, place) =>
    amplitudes.reduce(
      (total, amplitude, index) =>
        total + scale * amplitude * Math.sin((2 * Math.PI * (index + 1) * place) / TABLE_SAMPLES),
      0,
    ),
  );
}
