/**
 * Trains a small speech recogniser from scratch, which spells out spoken digits letter by letter.
 *
 *     npx tsx examples/spoken-digits.ts FOLDER [SECONDS]
 *
 * FOLDER has train/ and test/, with recordings named as in the Free Spoken Digit Dataset, such as 7_george_12.wav.
 */
import { readdirSync } from "node:fs";
import { readAudio } from "ossicle/audio";
import { ctcLoss, greedyDecode, Vocabulary } from "ossicle/ctc";
import { AdamW, Conv1d, clipGradNorm, cosineSchedule, Dropout, LayerNorm, Linear, Module } from "ossicle/nn";
import {
  arange,
  concat,
  manualSeed,
  noGrad,
  pad,
  rand,
  randn,
  scope,
  stack,
  type Tensor,
  tensor,
} from "ossicle/tensor";

const [folder, seconds = "300"] = process.argv.slice(2);
const WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
const vocabulary = Vocabulary.from(["<blank>", ...new Set(WORDS.join(""))]);
const [SAMPLE_RATE, WINDOW, HOP, BANDS, WIDTH, BATCH] = [8000, 128, 80, 64, 96, 16];

interface Clip {
  readonly features: Tensor;
  readonly word: string;
}

/** The log spectrogram `[frames, BANDS]`, with a little silence around it. */
function spectrogram(samples: Float32Array): Tensor {
  const time = arange(WINDOW).unsqueeze(1);
  const angles = time.mul(arange(BANDS)).mul((2 * Math.PI) / WINDOW);
  const waves = concat([angles.cos(), angles.sin()], 1).mul(
    time
      .mul(Math.PI / WINDOW)
      .sin()
      .pow(2),
  );
  const frames = pad(tensor(samples), [4 * HOP, 4 * HOP]).unfold(0, WINDOW, HOP);
  const power = frames.matmul(waves).pow(2).reshape([-1, 2, BANDS]).sum(1);
  return power.div(power.max()).add(1e-6).log().div(4).add(2);
}

async function readClips(part: string): Promise<Clip[]> {
  const clips: Clip[] = [];
  for (const name of readdirSync(`${folder}/${part}`).filter((each) => each.endsWith(".wav"))) {
    const { samples } = await readAudio(`${folder}/${part}/${name}`, { sampleRate: SAMPLE_RATE });
    clips.push({ features: scope(() => spectrogram(samples)), word: WORDS[Number(name[0])] });
  }
  return clips;
}

class Recogniser extends Module {
  readonly entry = new Conv1d(BANDS, WIDTH, 5, { stride: 2, padding: 2 });
  readonly blocks = [1, 2, 4, 8].map((dilation) => ({
    norm: new LayerNorm(WIDTH),
    conv: new Conv1d(WIDTH, WIDTH, 5, { dilation, padding: "same" }),
  }));
  readonly dropout = new Dropout(0.15);
  readonly head = new Linear(WIDTH, vocabulary.size);

  /** `[batch, frames, BANDS]` to `[batch, frames / 2, letters]`. */
  forward(features: Tensor): Tensor {
    let x = this.entry.call(features.transpose(1, 2), { activation: "gelu" }).transpose(1, 2);
    for (const { norm, conv } of this.blocks) {
      x = x.add(this.dropout.call(conv.call(norm.call(x).transpose(1, 2), { activation: "gelu" }).transpose(1, 2)));
    }
    return this.head.call(x);
  }
}

/** Pads the clips to one length with silence, and gives their logits with the number of frames that each really has. */
function run(model: Recogniser, clips: readonly Clip[]): { logits: Tensor; lengths: number[] } {
  const longest = Math.max(...clips.map(({ features }) => features.size(0)));
  const batch = stack(
    clips.map(({ features }) => pad(features, [0, 0, 0, longest - features.size(0)], { value: -1.45 })),
  );
  const logits = model.call(model.training ? batch.add(randn(batch.shape).mul(0.2)) : batch);
  return { logits, lengths: clips.map(({ features }) => Math.ceil(features.size(0) / 2)) };
}

manualSeed(1);
const [training, test] = [await readClips("train"), await readClips("test")];
using model = new Recogniser();
using optimiser = new AdamW(model.parameters());
const rateAt = cosineSchedule({ peak: 3e-3, warmupSteps: 1000, totalSteps: Number(seconds) * 1000 });

const start = performance.now();
for (let step = 1; performance.now() - start < Number(seconds) * 1000; step++) {
  optimiser.learningRate = rateAt(performance.now() - start);
  scope(() => {
    const clips = Array.from(rand([BATCH]).data(), (draw) => training[Math.floor(draw * training.length)]);
    const { logits, lengths } = run(model, clips);
    const targets = clips.map(({ word }) => vocabulary.encode(word));
    const loss = ctcLoss(logits, targets, { lengths, zeroInfinity: true });
    optimiser.zeroGrad();
    loss.backward();
    clipGradNorm(model.parameters(), 1);
    optimiser.step();
    if (step % 500 === 0) console.log(`step ${step}: loss ${loss.item().toFixed(3)}`);
  });
}

const { logits, lengths } = noGrad(() => scope(() => run(model.eval(), test)));
const predicted = greedyDecode(logits, { lengths }).map(({ tokens }) => vocabulary.decode(tokens));
console.log(`${test.filter(({ word }, index) => predicted[index] === word).length} of ${test.length} right`);
