/**
 * `tsx scripts/train-junctions.ts FOLDER` fits src/models/junctions/weights.ts to a dataset of English speech. The labels
 * are the default CTC model's alignments. They are taken to be a little off, and the fit maximises their likelihood.
 */
import { writeFileSync } from "node:fs";
import { align } from "ossicle";
import { readAudio } from "ossicle/audio";
import { AdamW } from "ossicle/nn";
import { scope, tensor, zeros } from "ossicle/tensor";
import {
  CLASS_COUNT,
  classesOf,
  FEATURE_COUNT,
  junctionFeatures,
  SAMPLE_RATE,
  STEP_SECONDS,
} from "../dist/models/junctions/features.js";
import { readDataset } from "../dist/tasks/dataset/dataset.node.js";

/** The candidates around a label, and the deviations of the labels and of the candidates' prior, in steps. */
const OFFSETS = Array.from({ length: 41 }, (_, index) => index - 20);
const DEVIATION = { label: 2, prior: 12 };
const [STEPS, RATE, DECAY] = [400, 0.05, 0.001];

const [features, classes]: [number[][][], number[][]] = [[], []];
for (const { path, text } of (await readDataset(process.argv[2])).examples) {
  const audio = await readAudio(path, { sampleRate: SAMPLE_RATE });
  const words = (await align(audio, text)).segments.flatMap((segment) => segment.words);
  const featuresAt = junctionFeatures(audio.samples);
  for (const [index, after] of words.slice(1).entries()) {
    const pair = words[index].end === after.start && classesOf(words[index].word, after.word);
    if (!pair) continue;
    features.push(OFFSETS.map((offset) => featuresAt(Math.round(after.start / STEP_SECONDS) + offset)));
    classes.push(Array.from({ length: CLASS_COUNT }, (_, each) => Number(pair.includes(each))));
  }
}

const [x, isOfClass, weights] = [tensor(features), tensor(classes), zeros([CLASS_COUNT, FEATURE_COUNT])];
const [label, prior] = [DEVIATION.label, DEVIATION.prior].map((each) => tensor(OFFSETS).div(each).pow(2).div(-2));
weights.requiresGrad = true;
const optimiser = new AdamW([weights], { learningRate: RATE, weightDecay: 0 });
for (let step = 0; step < STEPS; step++) {
  optimiser.zeroGrad();
  scope(() => {
    const scores = x.matmul(isOfClass.matmul(weights).unsqueeze(2)).squeeze(2);
    const loss = scores.add(prior).logSumExp(1).sub(scores.add(label).logSumExp(1)).mean();
    loss.add(weights.pow(2).sum().mul(DECAY)).backward();
  });
  optimiser.step();
}

const rows = (weights.toArray() as number[][]).map(
  (row) => `  "${row.map((each) => Math.round(each * 20)).join(" ")}",`,
);
writeFileSync(
  "src/models/junctions/weights.ts",
  `/** Written by scripts/train-junctions.ts. A row for each class of sound, in twentieths. */
export const WEIGHTS: readonly (readonly number[])[] = [
${rows.join("\n")}
].map((row) => row.split(" ").map((weight) => Number(weight) / 20));
`,
);
console.log(`Fitted to ${features.length} junctions.`);
