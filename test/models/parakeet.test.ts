import { alignLogits, loadModel, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { randn, scope, tensor, zeros } from "ossicle/tensor";
import { expect, test } from "vitest";
import { openRepository } from "../../dist/checkpoint/open-repository.node.js";
import { runToEnd } from "../../dist/core/steps.js";
import { openForTraining } from "../../dist/models/load.js";
import { readFeatureConfig, readTdtConfig } from "../../dist/models/parakeet/config.js";
import { featuresOf } from "../../dist/models/parakeet/features.js";
import { loadParakeetCtc, loadParakeetTdt } from "../../dist/models/parakeet/load.js";
import { textOf } from "../../dist/text/phrases.js";
import { decodeBatch } from "../../dist/transducer/decode.js";
import { greedySearch } from "../../dist/transducer/greedy.js";
import { NetworkScorer } from "../../dist/transducer/network-scorer.js";
import { expectClose, failure } from "../support/check.ts";
import { alteredModel, fixture, readJson, readTensors, SAMPLE, withKeys } from "../support/files.ts";

const { samples } = await readAudio(SAMPLE);
const clip = samples.subarray(0, 47_001);
const LOADERS = { "parakeet-ctc": loadParakeetCtc, "parakeet-tdt": loadParakeetTdt };
const NAMES = Object.keys(LOADERS);

async function load(name) {
  const model = await LOADERS[name](await openRepository(fixture(name), {}));
  return { ...model, [Symbol.dispose]: model.dispose };
}

test("the features are those of transformers", async () => {
  const repository = await openRepository(fixture("parakeet-tdt"), {});
  const config = await readFeatureConfig(repository, (await readTdtConfig(repository)).encoder_config);
  const expected = readTensors("parakeet-tdt/blocks.safetensors");
  scope(() => expectClose(featuresOf(clip, config), expected.tensor("features"), 5e-5));
});

test.each(NAMES)("%s matches transformers block by block, and gives its text", async (name) => {
  using model = await load(name);
  const { subsampling, blocks, positions } = model.network.encoder;
  const expected = readTensors(`${name}/blocks.safetensors`);
  scope(() => {
    for (const [module, input, output, layer = 0] of [
      [subsampling, "features", "subsampling"],
      [blocks[0].feedForward1, "blockInput", "feedForward"],
      [blocks[0].attention, "feedForward", "attention"],
      [blocks[0].convolution, "attention", "convolution"],
      [blocks[0], "blockInput", "block0"],
      [blocks[1], "block0", "block1", 1],
    ]) {
      const x = expected.tensor(input);
      expectClose(module.call(x, positions[layer].call(x.size(1))), expected.tensor(output), 1e-5, 1e-5);
    }
    expectClose(runToEnd(model.encode(clip, (x) => x)), expected.tensor("block1"), 5e-5);
    if (model.ctc) expectClose(runToEnd(model.ctc.logits(clip)), expected.tensor("logits"), 5e-5);
  });
  const recognizer = model.recognizer({});
  const [words] = await recognizer.decode([{ encoded: await recognizer.encode(clip, []) }]);
  expect(textOf(words)).toBe(readJson(fixture(`${name}/text.json`)).text);
});

test.each([384, 385, 1001])("the subsampling of %i frames in tiles equals that of the whole", async (frames) => {
  using model = await load("parakeet-tdt");
  const { subsampling } = model.network.encoder;
  scope(() => {
    const features = randn([1, frames, readTensors("parakeet-tdt/blocks.safetensors").tensor("features").size(2)], {
      seed: 1,
    });
    expectClose(subsampling.call(features), subsampling.linear.call(subsampling.convolve(features).flatten(2)), 1e-5);
  });
});

test("the transducer gives transformers' logits, tokens and durations", async () => {
  using model = await load("parakeet-tdt");
  const [{ head }, expected] = [model.network, readTensors("parakeet-tdt/blocks.safetensors")];
  const { frames } = await model.recognizer({}).encode(clip, []);
  scope(() => {
    let prediction = zeros([1, head.predictionSize]);
    for (const [index, token] of expected.values("prefix").entries()) {
      prediction = head.predict(tensor(Int32Array.of(token)), prediction);
      expectClose(head.joint(tensor(frames), prediction), expected.tensor("logits").slice(0, null, index), 1e-4);
    }
  });

  let end = 0;
  const steps = Array.from(expected.values("tokens"), (label, step) => {
    const start = end;
    end += expected.values("durations")[step];
    return { label, start, end };
  });
  using scorer = new NetworkScorer(head, 1);
  const [emissions] = decodeBatch(scorer, greedySearch(head), [frames]);
  expect(emissions).toMatchObject(steps.filter(({ label }) => label !== head.blank));
});

test("a clip's result does not depend on the longer ones that filled the cache of positions", async () => {
  using model = await load("parakeet-ctc");
  const logitsOf = (length) => scope(() => runToEnd(model.ctc.logits(samples.subarray(0, length))).data());
  const first = logitsOf(20_000);
  logitsOf(samples.length);
  expect(logitsOf(20_000)).toEqual(first);
});

test("subwords are those of the tokenizers library, and their model aligns what it writes", async () => {
  using model = await loadModel(fixture("parakeet-ctc"));
  const { words } = readJson(fixture("parakeet-ctc/text.json"));
  expect(Object.fromEntries(Object.keys(words).map((word) => [word, model.vocabulary.encode(word)]))).toEqual(words);
  expect([model.kind, model.frameSeconds]).toEqual(["ctc", 0.08]);

  const path = [18, 18, ...words.these, 18, 18, 18, 18, 18, 18, ...words.hasten, 18];
  const logits = path.map((label) => model.vocabulary.tokens.map((_, each) => (each === label ? 12 : 0)));
  const { segments, warnings } = alignLogits(logits, "These hasten!", model);
  expect(warnings).toEqual([]);
  expectClose(
    segments[0].words.flatMap(({ start, end }) => [start, end]),
    [0.16, 0.4, 0.88, 1.36],
    0.11,
  );
});

test.each([0, 300, 1279, 1280, 1500])("%i samples are no trouble", async (length) => {
  for (const name of NAMES) {
    const audio = { samples: samples.slice(8000, 8000 + length), sampleRate: 16_000 };
    const options = { model: fixture(name), language: "de", speechDetection: false };
    expect(await transcribe(audio, options)).toMatchObject({ language: "de", model: fixture(name) });
  }
});

const withEncoder = (keys) => (bytes) =>
  withKeys({ encoder_config: { ...JSON.parse(bytes).encoder_config, ...keys } })(bytes);

test.each([
  [{ "config.json": withEncoder({ hidden_act: "gelu" }) }, "UNSUPPORTED_MODEL", /encoder_config.hidden_act is "gelu"/],
  [{ "config.json": withEncoder({ conv_kernel_size: 8 }) }, "BAD_CHECKPOINT", /conv_kernel_size. It must be odd/],
  [{ "config.json": withEncoder({ attention_bias: true }) }, "BAD_CHECKPOINT", /no encoder.layers.0.*bias/],
  [{ "config.json": withKeys({ blank_token_id: 19 }) }, "BAD_CHECKPOINT", /below vocab_size/],
  [{ "preprocessor_config.json": withKeys({ feature_size: 80 }) }, "UNSUPPORTED_MODEL", /80 bins.*takes 24/],
  [{ "tokenizer.json": undefined }, "MODEL_NOT_FOUND", /no tokenizer.json/],
])("a checkpoint that cannot run is refused by its cause (%#)", async (changes, code, message) => {
  await expect(loadModel(alteredModel(changes, fixture("parakeet-tdt")))).rejects.toThrow(failure(code, message));
});

test("fine-tuning says that it is not implemented, and names a model for which it is", async () => {
  await expect(openForTraining(await openRepository(fixture("parakeet-ctc"), {}))).rejects.toThrow(
    /^Fine-tuning is not implemented for Parakeet CTC.*wav2vec2/,
  );
});
