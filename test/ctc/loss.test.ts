import fc from "fast-check";
import { ctcLoss } from "ossicle/ctc";
import { full, memory, randn, scope, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { computed, device, withDtypes } from "../support/device.ts";
import { readTensors } from "../support/files.ts";
import { positionsIn } from "../support/naive.ts";

const pytorch = readTensors("ctc.safetensors");

/** The loss and its gradient, for the CPU tensor that `make` gives. */
function lossOf(make, targets, options) {
  return computed(() => {
    const leaf = (device === "gpu" ? make().toGpu() : make()).detach();
    leaf.requiresGrad = true;
    const loss = ctcLoss(leaf, targets, { reduction: "none", ...options });
    loss.sum().backward();
    const unrecorded = ctcLoss(leaf.detach(), targets, { reduction: "none", ...options });
    return { loss: loss.detach(), gradient: leaf.grad.detach(), unrecorded };
  });
}

/** Goes through every path of `[frames][classes]`. */
function bruteForce(logits, labels, blank, classes) {
  const probabilities = logits.map((row) =>
    row.map((logit) => 1 / row.reduce((sum, other) => sum + Math.exp(other - logit), 0)),
  );
  const through = logits.map((row) => row.map(() => 0));
  let total = 0;
  for (const path of positionsIn(logits.map(() => classes))) {
    if (`${path.filter((label, frame) => label !== blank && label !== path[frame - 1])}` !== `${labels}`) continue;
    const probability = path.reduce((product, label, frame) => product * probabilities[frame][label], 1);
    total += probability;
    for (const [frame, label] of path.entries()) through[frame][label] += probability;
  }
  const gradient = probabilities.map((row, frame) =>
    row.map((p, label) => (total > 0 ? p - through[frame][label] / total : 0)),
  );
  return { loss: -Math.log(total), gradient };
}

test("small batches equal a sum over every path, for any blank, lengths and strides", async () => {
  const FRAMES = 6;
  const items = fc.array(fc.record({ length: fc.nat(FRAMES), picks: fc.array(fc.nat(), { maxLength: 6 }) }), {
    minLength: 1,
    maxLength: 3,
  });
  const check = async (batch, classes, seed, [dtype, tolerance]) => {
    const blank = seed % classes;
    const targets = batch.map(({ picks }) => picks.map((pick) => (blank + 1 + (pick % (classes - 1))) % classes));
    const lengths = batch.map(({ length }) => length);
    using logits = scope(() => randn([classes, FRAMES, batch.length], { seed, dtype }).mul(3).permute([2, 1, 0]));
    for (const [item, length] of lengths.entries()) scope(() => void logits.slice(item, [length]).fill_(NaN));

    const { loss, gradient, unrecorded } = await lossOf(() => logits, targets, { blank, lengths });
    const expected = logits
      .toArray()
      .map((rows, item) => bruteForce(rows.slice(0, lengths[item]), targets[item], blank, classes));
    const padded = ({ gradient: rows }) => [...rows.flat(), ...new Array((FRAMES - rows.length) * classes).fill(0)];
    expectClose(
      loss,
      expected.map((each) => each.loss),
      tolerance,
      tolerance,
    );
    expectClose(gradient, expected.flatMap(padded), tolerance);
    expect(unrecorded).toEqual(loss);
  };
  const precisions = fc.constantFrom(
    ...withDtypes([
      ["float32", 1e-6],
      ["float64", 1e-14],
    ]),
  );
  await fc.assert(fc.asyncProperty(items, fc.integer({ min: 2, max: 4 }), fc.nat(), precisions, check), {
    numRuns: 200,
  });
});

const [WIDEST, MIN_ERROR] = device === "cpu" ? ["float64", 1e-12] : ["float32", 1e-5];

test.each(["mean", "sum", "none"])(
  "the reduction %s and its gradient are PyTorch's, on time-major input with a target that cannot fit",
  async (reduction) => {
    const [loss, gradient] = await computed(() => {
      const logits = pytorch.tensor("batch.logits", { dtype: WIDEST, device, requiresGrad: true });
      const options = { blank: 4, lengths: [13, 5, 4, 9], reduction, zeroInfinity: true };
      const result = ctcLoss(logits.transpose(0, 1), [[0, 1, 1, 6], [], [5, 5, 5], [3, 2]], options);
      result.backward(result.ndim > 0 ? tensor([1, 2, 3, 4], { device }) : undefined);
      return [result.detach(), logits.grad.detach()];
    });
    expect(loss.shape).toEqual(pytorch.shape(`${reduction}.loss`));
    expectClose(loss, pytorch.values(`${reduction}.loss`), MIN_ERROR);
    expectClose(gradient, pytorch.values(`${reduction}.gradient`), MIN_ERROR);
  },
);

/** The twin of the function in reference/training.py. */
const scattered = (length, limit) => Array.from({ length }, (_, i) => ((i * i * 7919 + i * 104_729) % 10_007) % limit);

test.each([
  ["random1000", 1000, 200, 0],
  ["random5000", 5000, 1000, 0],
  ["blank1000", 1000, 200, 20],
])("%s: the float32 gradient is within 1e-5 of PyTorch's float64", async (name, frames, count, lead) => {
  function logitsIn(dtype) {
    const logits = tensor(scattered(frames * 32, 1024), { shape: [1, frames, 32], dtype }).div(128);
    logits.slice(0, null, 0).add_(lead);
    return logits;
  }
  const targets = [scattered(count, 31).map((label) => label + 1)];
  const gradients = [];
  for (const [dtype, tolerance] of withDtypes([
    ["float32", 1e-5],
    ["float64", 1e-9],
  ])) {
    const { loss, gradient } = await lossOf(() => logitsIn(dtype), targets);
    const sampled = gradient.values.filter((_, index) => Math.floor(index / 32) % 25 === 0);
    expectClose(loss, pytorch.values(`${name}.loss`), 0, tolerance / 10);
    expectClose(sampled, pytorch.values(`${name}.gradient`), tolerance);
    gradients.push(gradient);
  }
  // The fixture holds every 25th frame.
  if (gradients.length > 1) expectClose(...gradients, 1e-5);
});

test("an empty target and one that cannot fit leave the other items their gradients", async () => {
  const { loss, gradient } = await lossOf(() => zeros([3, 2, 2]), [[], [1, 1], [1]]);
  expectClose(loss, [2 * Math.LN2, Infinity, -Math.log(0.75)], 1e-6);
  expectClose(gradient, [-0.5, 0.5, -0.5, 0.5, 0, 0, 0, 0, 1 / 6, -1 / 6, 1 / 6, -1 / 6], 1e-6);
});

test("a label far ahead has no gradient to speak of, and one far behind a finite loss", async () => {
  expectClose((await lossOf(() => tensor([[[0, 20, 0]]]), [[1]])).gradient, [0, 0, 0], 1e-7);
  for (const gap of [200, 1e5, 1e9]) {
    const { loss, gradient } = await lossOf(() => tensor([[[gap, 0]]]), [[1]]);
    expectClose(loss, [gap], 0, 1e-6);
    expectClose(gradient, [1, -1], 1e-6);
  }
});

test("classes masked by -Infinity are avoided, and NaN is not hidden", async () => {
  const logits = [0, -Infinity, 0, 0, 0, -Infinity, 0, -Infinity];
  const masked = await lossOf(() => tensor(logits, { shape: [2, 2, 2] }), [[1], [1]]);
  expectClose(masked.loss, [Math.LN2, Infinity], 1e-6);
  expectClose(masked.gradient, [0, 0, 0.5, -0.5, 0, 0, 0, 0], 1e-6);
  expectClose((await lossOf(() => tensor([[[0, 0, NaN]]]), [[1]], { zeroInfinity: true })).loss, [NaN], 0);
});

test.each([[640, 1400], device === "cpu" ? [4000, 9000] : [2100, 4300]])(
  "%i labels in %i frames give the count of their paths, in bounded memory",
  async (count, frames) => {
    const labels = Array.from({ length: count }, (_, place) => 1 + (place % 2));
    const before = memory().peakBytes;
    const { loss, gradient } = await lossOf(() => zeros([1, frames, 3]), [labels]);
    // There are "frames + count choose 2 * count" paths, all equally likely.
    let logPaths = 0;
    for (let term = 1; term <= 2 * count; term++) logPaths += Math.log((frames - count + term) / term);
    expectClose(loss, [frames * Math.log(3) - logPaths], 0, 1e-6);
    // Of the spare frames, the labels take their share: `count` places out of `2 * count + 1`.
    const onLabels = count + ((frames - count) * count) / (2 * count + 1);
    const ofBlank = gradient.values.reduce((total, value, index) => (index % 3 === 0 ? total + value : total), 0);
    expectClose([ofBlank], [frames / 3 - (frames - onLabels)], 0, 1e-4);
    expect(memory().peakBytes - before).toBeLessThan({ cpu: 50e6, gpu: 150e6 }[device]);
  },
);

test("16-bit logits compute in float32", async () => {
  const { loss, gradient } = await lossOf(() => full([1, 2, 2], 300, { dtype: "float16" }), [[1]]);
  expect([loss.dtype, gradient.dtype]).toEqual(["float16", "float16"]);
  expectClose(loss.values.map(Math.exp), [4 / 3], 1e-3);
});

test(
  "a label that is the blank or no class names its item, and so does a length past the frames",
  scoped(() => {
    const logits = zeros([2, 3, 4]);
    for (const label of [0, 4, -1, 1.5]) {
      expect(() => ctcLoss(logits, [[1], [1, label]])).toThrow(failure("INVALID_ARGUMENT", /label 1 of item 1/));
    }
    expect(() => ctcLoss(logits, [[1], [1]], { lengths: [3, 4] })).toThrow(failure("INVALID_ARGUMENT", /item 1/));
    expect(() => ctcLoss(logits, [1, 1])).toThrow(failure("INVALID_ARGUMENT", /2 lists/));
    expect(() => ctcLoss(logits, [[1], [1]], { zeroInfinity: "no" })).toThrow(failure("INVALID_ARGUMENT", /zeroInf/));
  }),
);

test("a needed label that is masked by a large number leaves the gradient right", async () => {
  const maskedBy = (mask) => () => randn([1, 50, 4], { seed: 1 }).maskedFill(tensor([false, false, true, false]), mask);
  const [once, huge] = [await lossOf(maskedBy(-1e3), [[1, 2, 3]]), await lossOf(maskedBy(-1e9), [[1, 2, 3]])];
  expectClose(huge.gradient, once.gradient, 1e-3);
});
