/**
 * Trains the speech detector and writes src/models/vad/weights.ts. It needs Debian's apt-get.
 *
 *     npx tsx scripts/train-vad/main.ts FOLDER [STEPS]
 *
 * FOLDER keeps the downloads.
 */
import { writeFileSync } from "node:fs";
import { AdamW, clipGradNorm, cosineSchedule } from "ossicle/nn";
import { fuse, manualSeed, scope, type Tensor, tensor } from "ossicle/tensor";
import { FRAME_SAMPLES, MEL_BANDS, spectrogramOf, VadNetwork } from "../../dist/models/vad/network.js";
import { integersToText } from "../../dist/models/vad/weight-text.js";
import { newWeights } from "../../dist/nn/weights.js";
import { Random } from "../../test/support/random.ts";
import { loadCorpus } from "./corpus.ts";
import { Mixer } from "./mixer.ts";

const [folder, steps = "16000"] = process.argv.slice(2);
const BATCH_FRAMES = 6400;
/** Short examples teach it clips of one word, where both ends of the recording are in view. */
const EXAMPLE_FRAMES = [25, 50, 100, 200, 200, 320, 320, 400];
/** Data echoing: mixing takes longer than a step, so batches are drawn again from a buffer of recent ones. */
const ECHO = { uses: 4, kept: 300 };
/** Missing speech costs more than passing a noise on to the recogniser. */
const SPEECH_WEIGHT = 1.5;

const binaryCrossEntropy = fuse((logit, label) =>
  logit
    .maximum(0)
    .sub(logit.mul(label))
    .add(logit.abs().neg().exp().add(1).log())
    .mul(label.mul(SPEECH_WEIGHT - 1).add(1)),
);

manualSeed(1);
const random = new Random(1);
const mixer = new Mixer(await loadCorpus(folder), random);

/** A microphone's response in nepers of power for each band: a tilt, ripples, and often a band limit. */
function frequencyResponse(): number[] {
  const [tilt, ripple, period] = [random.uniform(-3, 3), random.uniform(0, 1.2), random.uniform(12, 60)];
  const phase = random.uniform(0, period);
  const [low, high] = [random.chance(0.3) ? random.uniform(0, 7) : 0, random.chance(0.3) ? random.uniform(44, 64) : 64];
  return Array.from({ length: MEL_BANDS }, (_, band) => {
    const outside = Math.max(low - band, band - high, 0);
    const curve = (tilt * band) / MEL_BANDS + ripple * Math.sin((2 * Math.PI * (band + phase)) / period);
    return curve - Math.min(1.5 * outside, 14);
  });
}

interface Batch {
  readonly frames: number;
  readonly spectrogram: Float32Array;
  readonly labels: Float32Array;
}

function newBatch(): Batch {
  const frames = random.pick(EXAMPLE_FRAMES);
  const [rows, length] = [BATCH_FRAMES / frames, frames * FRAME_SAMPLES];
  const [samples, labels] = [new Float32Array(rows * length), new Float32Array(BATCH_FRAMES)];
  for (let row = 0; row < rows; row++)
    mixer.fill(samples.subarray(row * length, (row + 1) * length), labels.subarray(row * frames, (row + 1) * frames));
  const spectrogram = scope(() => spectrogramOf(tensor(samples, { shape: [rows, length] })).data() as Float32Array);
  return { frames, spectrogram, labels };
}

function lossOf(network: VadNetwork, { frames, spectrogram, labels }: Batch): Tensor {
  const responses = tensor(Array.from({ length: BATCH_FRAMES / frames }, frequencyResponse)).unsqueeze(2);
  const logits = network.call(tensor(spectrogram, { shape: [-1, MEL_BANDS, frames] }).add(responses));
  return binaryCrossEntropy(logits, tensor(labels, { shape: logits.shape })).mean();
}

/** Each tensor as int8 in text, with its scale. */
function sourceOf(state: Record<string, Tensor>): string {
  const entries = Object.entries(state).map(([name, weights]) => {
    const values = weights.data() as Float32Array;
    const scale = Number((Math.max(...values.map(Math.abs)) / 127).toPrecision(5));
    const text = integersToText(values.map((value) => Math.round(value / scale)));
    return `  "${name}": { scale: ${scale}, int8: ${JSON.stringify(text)} },\n`;
  });
  const type = "Readonly<Record<string, { readonly scale: number; readonly int8: string }>>";
  return `/** Written by scripts/train-vad/main.ts. weight-text.ts reads the values. */\nexport const WEIGHTS: ${type} = {\n${entries.join("")}};\n`;
}

using network = new VadNetwork(newWeights());
const learningRate = cosineSchedule({ peak: 4e-3, warmupSteps: 200, totalSteps: Number(steps) });
using optimiser = new AdamW(network.parameters(), { learningRate, weightDecay: 0.05 });
let [batches, meanLoss]: [Batch[], number] = [[], 0];
for (let step = 1; step <= Number(steps); step++) {
  if (step % ECHO.uses === 1) batches = [newBatch(), ...batches.slice(0, ECHO.kept)];
  scope(() => {
    const loss = lossOf(network, random.pick(batches));
    optimiser.zeroGrad();
    loss.backward();
    clipGradNorm(network.parameters(), 1);
    optimiser.step();
    meanLoss += (loss.item() - meanLoss) / Math.min(step, 200);
  });
  if (step % 200 === 0) console.log(`step ${step}: loss ${meanLoss.toFixed(4)}`);
}
writeFileSync(new URL("../../src/models/vad/weights.ts", import.meta.url), sourceOf(network.stateDict()));
