/** Trains a small convolutional network to tell rising sweeps from falling ones, as they look in a spectrogram. */
import { AdamW, Conv2d, cosineSchedule, crossEntropy, Dropout, Linear, maxPool2d, Sequential } from "ossicle/nn";
import { arange, manualSeed, noGrad, rand, randn, scope, type Tensor } from "ossicle/tensor";

const SIZE = 16;
const STEPS = 150;

/** Noisy images `[count, 1, SIZE, SIZE]` of a line with a random slope, and whether each line rises. */
function sweeps(count: number): { images: Tensor; labels: Tensor } {
  const rises = rand([count, 1, 1, 1]).lt(0.5);
  const slope = rand([count, 1, 1, 1]).add(0.3).mul(rises.select(1, -1));
  const time = arange(-SIZE / 2, SIZE / 2);
  const distance = time.unsqueeze(1).sub(time.mul(slope));
  const lines = distance.map((each) => each.pow(2).neg().exp());
  return { images: lines.add(randn(lines.shape).mul(0.5)), labels: rises.flatten().cast("int32") };
}

manualSeed(1);
using model = new Sequential(
  new Conv2d(1, 8, 3, { padding: "same" }),
  (x) => maxPool2d(x.relu(), 2),
  new Conv2d(8, 16, 3, { padding: "same" }),
  (x) => x.relu().mean([2, 3]),
  new Dropout(0.1),
  new Linear(16, 2),
);
using optimiser = new AdamW(model.parameters(), {
  learningRate: cosineSchedule({ peak: 0.03, warmupSteps: 10, totalSteps: STEPS }),
});

for (let step = 1; step <= STEPS; step++) {
  scope(() => {
    const { images, labels } = sweeps(32);
    const loss = crossEntropy(model.call(images), labels);
    optimiser.zeroGrad();
    loss.backward();
    optimiser.step();
    if (step % 50 === 0) console.log(`step ${step}: loss ${loss.item().toFixed(3)}`);
  });
}

model.eval();
const accuracy = scope(() => {
  const { images, labels } = sweeps(1000);
  return noGrad(() => model.call(images))
    .argmax(1)
    .eq(labels)
    .mean()
    .item();
});
console.log(`accuracy ${accuracy.toFixed(3)}`);
