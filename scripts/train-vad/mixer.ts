/** Makes training examples: speech, music and effects in sequence and overlapped, with reverberation and noise. */
import { FRAME_SAMPLES, SAMPLE_RATE } from "../../dist/models/vad/network.js";
import type { Random } from "../../test/support/random.ts";
import type { Clips, loadCorpus } from "./corpus.ts";
import { addMelody } from "./melody.ts";

type Corpus = Awaited<ReturnType<typeof loadCorpus>>;

/** A clip's RMS amplitude over its active frames, and which frames are active. */
interface Activity {
  readonly level: number;
  readonly isActive: Uint8Array;
}

/** A shorter silence is part of the speech, as a stop's closure is. */
const MIN_PAUSE_FRAMES = 9;

const amplitudeOf = (decibels: number): number => 10 ** (decibels / 20);

export class Mixer {
  private readonly activities = new Map<Float32Array, Activity>();
  private readonly noise: Float32Array;

  constructor(
    private readonly corpus: Corpus,
    private readonly random: Random,
  ) {
    this.noise = Float32Array.from({ length: 60 * SAMPLE_RATE }, () => random.uniform(-1, 1) + random.uniform(-1, 1));
  }

  /** Fills `samples`, and `labels` with 1 for each frame of speech. Speech has a level of about 1. */
  fill(samples: Float32Array, labels: Float32Array): void {
    const { random, corpus } = this;
    const shareOfSpeech = random.pick([0, 0, 0.4, 0.6, 0.8, 1, 1]);
    // The background's level follows the quietest voice, since a label for inaudible speech would mislead.
    let quietest = 1;
    for (let at = -Math.floor(random.uniform(0, SAMPLE_RATE)); at < samples.length; ) {
      const gain = amplitudeOf(random.chance(0.15) ? random.uniform(-25, -5) : random.uniform(-4, 4));
      if (random.chance(shareOfSpeech)) {
        at = this.addSpeech(samples, labels, at, gain);
        quietest = Math.min(quietest, gain);
      } else if (random.chance(0.15)) at = addMelody(samples, at, gain, random);
      else at = this.addNonSpeech(samples, random.chance(0.45) ? corpus.music : corpus.effects, at, 1.5 * gain, 6);
      at += Math.floor(SAMPLE_RATE * (random.chance(0.7) ? random.uniform(-0.15, 0.4) : random.uniform(0.4, 2.5)));
    }
    if (random.chance(0.45)) this.reverberate(samples);
    if (random.chance(0.6)) {
      // A recogniser still gets most words under music that is louder than the voice.
      const background = random.chance(0.65) ? corpus.music : corpus.effects;
      const gain = quietest * amplitudeOf(random.chance(0.5) ? random.uniform(-26, -3) : random.uniform(-3, 9));
      for (let at = 0; at < samples.length; ) at = this.addNonSpeech(samples, background, at, gain, Infinity);
    }
    if (random.chance(0.85)) this.addNoise(samples, quietest * amplitudeOf(random.uniform(-50, 5)));
  }

  /** Gives the sample at which it ends. */
  private addSpeech(samples: Float32Array, labels: Float32Array, at: number, gain: number): number {
    const { random } = this;
    const clip = this.draw(this.corpus.speech);
    const { level, isActive } = this.activityOf(clip);
    const from = random.chance(0.6) ? 0 : random.uniform(0, 0.6 * clip.length);
    const speed = random.logUniform(0.75, 1.3);
    const end = add(samples, at, clip, { from, speed, gain: gain / level, max: 8 * SAMPLE_RATE });
    for (let frame = Math.max(Math.round(at / FRAME_SAMPLES), 0); frame < labels.length; frame++) {
      const middle = (frame + 0.5) * FRAME_SAMPLES;
      if (middle < end && isActive[Math.floor((from + (middle - at) * speed) / FRAME_SAMPLES)]) labels[frame] = 1;
    }
    return end;
  }

  private addNonSpeech(samples: Float32Array, kind: Clips[], at: number, gain: number, seconds: number): number {
    const { random } = this;
    const clip = this.draw(kind);
    const from = random.uniform(0, Math.max(clip.length - 4 * SAMPLE_RATE, 0));
    const [speed, max] = [random.logUniform(0.6, 1.6), random.uniform(0.3, 1) * seconds * SAMPLE_RATE];
    return add(samples, at, clip, { from, speed, gain: gain / this.activityOf(clip).level, max });
  }

  /** Schroeder's parallel comb filters. */
  private reverberate(samples: Float32Array): void {
    const { random } = this;
    const [decaySeconds, wet, dry] = [random.uniform(0.15, 0.9), random.logUniform(0.08, 0.7), samples.slice()];
    for (let comb = 0; comb < 4; comb++) {
      const delay = Math.floor(random.uniform(0.005, 0.045) * SAMPLE_RATE);
      const feedback = amplitudeOf((-60 * delay) / SAMPLE_RATE / decaySeconds);
      const [echo, gain] = [dry.slice(), wet * Math.sqrt(1 - feedback ** 2) * random.pick([-1, 1])];
      for (let index = delay; index < samples.length; index++) {
        echo[index] += feedback * echo[index - delay];
        samples[index] += gain * echo[index - delay];
      }
    }
  }

  /** Noise through a one-pole low-pass filter, from white to brown. */
  private addNoise(samples: Float32Array, gain: number): void {
    const { random, noise } = this;
    const [pole, from] = [1 - random.logUniform(0.01, 1), Math.floor(random.uniform(0, noise.length - samples.length))];
    const scale = gain * Math.sqrt(1 - pole ** 2);
    for (let [index, filtered] = [0, 0]; index < samples.length; index++) {
      filtered = pole * filtered + noise[from + index];
      samples[index] += scale * filtered;
    }
  }

  private draw(kind: Clips[]): Float32Array {
    let rest = this.random.uniform() * kind.reduce((total, { weight }) => total + weight, 0);
    for (const { weight, clips } of kind) {
      rest -= weight;
      if (rest < 0) return this.random.pick(clips);
    }
    return this.random.pick(kind[0].clips);
  }

  private activityOf(clip: Float32Array): Activity {
    const activity = this.activities.get(clip) ?? measureActivity(clip);
    this.activities.set(clip, activity);
    return activity;
  }
}

/** Energy-based voice activity detection, which suffices since the speech recordings are clean. */
function measureActivity(clip: Float32Array): Activity {
  const powers = Array.from({ length: Math.ceil(clip.length / FRAME_SAMPLES) }, (_, frame) => {
    const samples = clip.subarray(frame * FRAME_SAMPLES, (frame + 1) * FRAME_SAMPLES);
    return samples.reduce((total, sample) => total + sample * sample, 0) / FRAME_SAMPLES;
  });
  const sorted = powers.toSorted((a, b) => a - b);
  const [floor, peak] = [sorted[Math.floor(sorted.length / 20)], sorted[sorted.length - 1]];
  const threshold = Math.min(Math.max(peak / 2000, 6 * floor), peak / 100);
  const active = [...powers.keys()].filter((frame) => powers[frame] > threshold);
  const isActive = new Uint8Array(powers.length);
  for (const [index, frame] of active.entries())
    isActive.fill(1, frame, active[index + 1] - frame <= MIN_PAUSE_FRAMES ? active[index + 1] : frame + 1);
  return { isActive, level: Math.sqrt(active.reduce((total, frame) => total + powers[frame], 0) / active.length) };
}

/** Adds up to `max` samples of a clip, speed-perturbed by linear interpolation. Returns where they end. */
function add(
  samples: Float32Array,
  at: number,
  clip: Float32Array,
  { from, speed, gain, max }: { from: number; speed: number; gain: number; max: number },
): number {
  const end = at + Math.floor(Math.min((clip.length - from - 1) / speed, max));
  for (let index = Math.max(at, 0); index < Math.min(end, samples.length); index++) {
    const place = from + (index - at) * speed;
    const before = Math.floor(place);
    samples[index] += gain * (clip[before] + (place - before) * (clip[before + 1] - clip[before]));
  }
  return end;
}
