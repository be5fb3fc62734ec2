/** What the model of a junction between two English words sees: the sounds on each side, and the spectrum around it. */
import { logMel } from "../../audio/spectrum/mel.js";
import { clamp } from "../../core/arrays.js";
import { tensor } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";

export const SAMPLE_RATE = 16_000;
export const STEP_SECONDS = 0.01;
const BANDS = 6;
/** Each band's mean level is taken over these ranges of steps from the junction, with the ends excluded. */
const WINDOWS = [
  [-7, -3],
  [-3, 0],
  [1, 4],
  [4, 8],
];
/** Those levels, and the size of the change at the junction. */
export const FEATURE_COUNT = WINDOWS.length * BANDS + 1;
const LEVEL_SCALE = 1 / 4;

/** Broad classes of a word's last sound and of its first, by its spelling. The first that matches counts. */
// biome-ignore format: in order of sonority
const LAST_SOUNDS = [
  /([^aeiou]y|^(s?h|[wmb])e|e[ea]|i)$/, /(^the|[aouy]|[aeiou](gh|[whe]))$/, /re?$/, /le?$/, /([mn]e?|ng)$/,
  /([sxzc]e?|[sc]h|ge)$/, /([fv]|th)e?$/, /nd$/, /([db]e?|g)$/, /$/,
];
// biome-ignore format: as above
const FIRST_SOUNDS = [
  /^(w|one)/, /^[aeiou]/, /^[ry]/, /^l/, /^([mn]|kn)/, /^([szj]|c[eiyh])/, /^th/, /^([fv]|ph)/, /^h/, /^[bdg]/, /^/,
];
export const CLASS_COUNT = LAST_SOUNDS.length + FIRST_SOUNDS.length;

/** The two classes of a junction, or `undefined` if a word has no letters to tell them by. */
export function classesOf(before: string, after: string): number[] | undefined {
  const [first, second] = [before, after].map((word) => word.toLowerCase().replaceAll(/[^a-z]/g, ""));
  if (!first || !second) return undefined;
  return [
    LAST_SOUNDS.findIndex((pattern) => pattern.test(first)),
    LAST_SOUNDS.length + FIRST_SOUNDS.findIndex((pattern) => pattern.test(second)),
  ];
}

/** Gives a function from a step of the samples to the features of a junction there. */
export function junctionFeatures(samples: Float32Array): (step: number) => number[] {
  const levels = scope(() =>
    logMel(tensor(samples), { nMels: BANDS, floor: 1e-8, padMode: "constant" }).mul(LEVEL_SCALE).data(),
  ) as Float32Array;
  return (step) => featuresAt(levels, step);
}

/** `levels` is `[BANDS, steps]`. */
function featuresAt(levels: Float32Array, step: number): number[] {
  let squares = 0;
  for (let band = 0; band < BANDS; band++)
    squares += (meanLevel(levels, band, step + 1, step + 3) - meanLevel(levels, band, step - 2, step)) ** 2;
  const features = [Math.sqrt(squares / BANDS)];
  for (const window of WINDOWS)
    for (let band = 0; band < BANDS; band++) features.push(meanLevel(levels, band, step + window[0], step + window[1]));
  return features;
}

function meanLevel(levels: Float32Array, band: number, first: number, end: number): number {
  const steps = levels.length / BANDS;
  let total = 0;
  for (let step = first; step < end; step++) total += levels[band * steps + clamp(step, 0, steps - 1)];
  return total / (end - first);
}
