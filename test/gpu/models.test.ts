import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { engineMemory, finetune, loadModel, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { AdamW, clipGradNorm, Linear, loadSafetensors, SGD, saveSafetensors } from "ossicle/nn";
import { manualSeed, rand, scope } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, failure } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { computed, device } from "../support/device.ts";
import { fixture, readTensors, SAMPLE, TINY_MODEL, temporaryFolder, wavOf } from "../support/files.ts";
import { datasetOf, SHORT_CLIPS } from "../support/training.ts";

const { samples } = await readAudio(SAMPLE);
const audio = { samples: samples.subarray(0, 41_000), sampleRate: 16_000 };

async function onBoth(work) {
  return [await work("gpu"), await work("cpu")];
}

/** The words and their times are equal, and the scores nearly. */
function expectSameWords(transcripts) {
  const [actual, expected] = transcripts.map(({ segments }) => segments.flatMap(({ words }) => words));
  expect(expected.length).toBeGreaterThan(0);
  expect(actual).toEqual(expected.map((word) => ({ ...word, score: expect.closeTo(word.score, 2) })));
}

test.each(["wav2vec2-group", "wav2vec2-stable", "hubert-group", "wav2vec2-half", "parakeet-ctc"])(
  "%s gives transformers' logits, and leaves nothing behind",
  async (name) => {
    const before = (await engineMemory()).liveBytes;
    const model = await loadModel(fixture(name), { device });
    using logits = await model.logits(samples.subarray(0, name === "parakeet-ctc" ? 47_001 : 48_000));
    expectClose(logits, readTensors(`${name}/blocks.safetensors`).values("logits"), 5e-5);
    model.dispose();
    expect([model.device, (await engineMemory()).liveBytes]).toEqual(["gpu", before]);
  },
);

test.each([
  ["wav2vec2", { model: TINY_MODEL }],
  ["Parakeet", { model: fixture("parakeet-tdt"), language: "de", speechDetection: false }],
  ["Whisper", { model: fixture("whisper"), fallback: false }],
  [
    "Whisper with a beam and an aligner",
    { model: fixture("whisper"), fallback: false, beam: 2, alignModel: TINY_MODEL },
  ],
])("%s transcribes as on the CPU", async (_, options) => {
  expectSameWords(await onBoth((device) => transcribe(audio, { ...options, device })));
});

test("the command aligns as on the CPU", async () => {
  const [recording, text] = ["clip.wav", "text.txt"].map((name) => join(temporaryFolder(), name));
  writeFileSync(recording, wavOf([audio.samples], 16_000));
  writeFileSync(text, "The sea is thin.");
  const runs = await onBoth((device) => ossicle(["align", recording, text, "--model", TINY_MODEL, "--device", device]));
  expectSameWords(runs.map(({ stdout }) => JSON.parse(stdout)));
});

test("a loaded model is never moved unseen", async () => {
  using model = await loadModel(TINY_MODEL);
  await expect(transcribe(audio, { model, device })).rejects.toThrow(
    failure("DEVICE_MISMATCH", /loaded with device "cpu"/),
  );
});

const trainingOf = (dataset, options) =>
  finetune(dataset, { model: TINY_MODEL, eval: dataset, epochs: 1, batchSeconds: 2, learningRate: 1e-3, ...options });

function expectSameRuns(runs, folders) {
  expectClose(...runs.map(({ losses }) => losses), 0, 1e-5);
  expectClose(...runs.map(({ history }) => history.map(({ loss }) => loss)), 0, 1e-5);
  const [actual, expected] = folders.map((folder) => readTensors(join(folder, "model.safetensors")));
  for (const name of expected.names) expectClose(actual.values(name), expected.values(name), 5e-5);
}

test("training steps with dropout and masks, convolutions included, match the CPU's", async () => {
  const [dataset, outputs] = [datasetOf(SHORT_CLIPS.slice(0, 4)), { gpu: temporaryFolder(), cpu: temporaryFolder() }];
  const runs = await onBoth((device) =>
    trainingOf(dataset, { output: outputs[device], trainConvolutions: true, device }),
  );
  expect(runs[0].steps).toBe(2);
  expectSameRuns(runs, Object.values(outputs));
});

test("a run with a new head moves from the GPU to the CPU and back", async () => {
  const [dataset, moved, stayed] = [datasetOf(SHORT_CLIPS.slice(0, 4)), temporaryFolder(), temporaryFolder()];
  let runs;
  for (const [index, device] of ["gpu", "cpu", "gpu"].entries()) {
    const options = { epochs: index + 1, newVocabulary: true, resume: true };
    runs = [
      await trainingOf(dataset, { ...options, output: moved, device }),
      await trainingOf(dataset, { ...options, output: stayed }),
    ];
  }
  expectSameRuns(runs, [moved, stayed]);
});

test.each([
  ["AdamW", (parameters) => new AdamW(parameters, { learningRate: 0.05 })],
  ["SGD", (parameters) => new SGD(parameters, { learningRate: 0.1, momentum: 0.9, weightDecay: 0.05 })],
])("a module that is moved to the GPU trains with %s as on the CPU", async (_, optimiserFor) => {
  const results = await onBoth((device) =>
    computed(() => {
      manualSeed(1);
      using layer = new Linear(5, 3);
      if (device === "gpu") layer.toGpu();
      using optimiser = optimiserFor(layer.parameters());
      const norms = Array.from({ length: 5 }, (_, seed) => {
        optimiser.zeroGrad();
        layer
          .call(rand([7, 5], { seed, device }))
          .sin()
          .sum()
          .backward();
        const norm = clipGradNorm(layer.parameters(), 3);
        optimiser.step();
        return norm;
      });
      return [layer.weight.detach(), ...norms];
    }, device),
  );
  for (const [index, actual] of results[0].entries()) expectClose(actual, results[1][index], 1e-5, 1e-5);
});

test("a module on the GPU is saved, and takes state from a file", async () => {
  const path = join(temporaryFolder(), "layer.safetensors");
  using first = new Linear(5, 3);
  using second = new Linear(5, 3).toGpu();
  const weights = first.weight.data();
  await saveSafetensors(first.toGpu().stateDict(), path);
  const state = await loadSafetensors(path);
  second.loadStateDict(state);
  for (const x of Object.values(state)) x.dispose();
  expect([await second.weight.read(), second.weight.requiresGrad]).toEqual([weights, true]);
});

test("a module's tensors that share storage still do on the GPU", async () => {
  using layer = new Linear(2, 3);
  layer.tied = scope(() => layer.weight.detach().transpose(0, 1));
  layer.toGpu().tied.fill_(5);
  expect([...(await layer.weight.read())]).toEqual(new Array(6).fill(5));
});
