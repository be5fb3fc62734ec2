import { loadModel } from "ossicle";
import { readAudio } from "ossicle/audio";
import { memory, scope } from "ossicle/tensor";
import { expect, test } from "vitest";
import { openRepository } from "../../dist/checkpoint/open-repository.node.js";
import { runToEnd } from "../../dist/core/steps.js";
import { loadWav2Vec2 } from "../../dist/models/wav2vec2/load.js";
import { windowStatistics } from "../../dist/models/wav2vec2/waveform.js";
import { expectClose, failure } from "../support/check.ts";
import { alteredModel, fixture, readTensors, SAMPLE, TINY_MODEL, withKeys } from "../support/files.ts";
import { repeatedTo } from "../support/mixes.ts";

const { samples } = await readAudio(SAMPLE);
const clip = samples.subarray(0, 48_000);
const load = async (folder) => loadWav2Vec2(await openRepository(folder, {}));

async function logitsOf(folder) {
  const model = await load(folder);
  const logits = scope(() => runToEnd(model.ctc.logits(clip)).data());
  model.dispose();
  return logits;
}

/** Rewrites a safetensors header. */
const withHeader = (change) => (file) => {
  const end = 8 + Number(file.readBigUInt64LE());
  const header = Buffer.from(change(file.subarray(8, end).toString()));
  return Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer), header, file.subarray(end)]);
};

function normalised(values) {
  const mean = values.reduce((a, b) => a + b) / values.length;
  const variance = values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length;
  return values.map((value) => (value - mean) / Math.sqrt(variance + 1e-7));
}

test.each(["wav2vec2-group", "wav2vec2-stable", "hubert-group", "hubert-stable"])(
  "%s matches transformers block by block",
  async (name) => {
    const model = await load(fixture(name));
    const { features, projection, transformer } = model.network;
    const expected = readTensors(`${name}/blocks.safetensors`);
    const check = (actual, key) => expectClose(actual, expected.tensor(key), 5e-5);
    scope(() => {
      check(features.call(name.startsWith("hubert") ? clip : normalised(clip)).transpose(1, 2), "features");
      check(projection.call(expected.tensor("features").transpose(1, 2)), "projection");
      check(transformer.layers[0].call(expected.tensor("layerInput")), "layer0");
      check(transformer.layers[1].call(expected.tensor("layer0")), "layer1");
      check(transformer.call(expected.tensor("projection")), "transformer");
      check(runToEnd(model.ctc.logits(clip)), "logits");
    });
    model.dispose();
  },
);

test.each([
  ["speech", (index) => clip[index]],
  ["silence", () => 0],
  ["a constant", () => 0.7],
  ["a pure tone", (index) => Math.sin(index / 50)],
  ["speech under a loud hum", (index) => 100 * Math.sin(index / 50) + clip[index]],
])("the statistics of %s give a filter's mean and variance", (_, sampleAt) => {
  const audio = Float32Array.from(clip, (_, index) => sampleAt(index));
  const { mean, cholesky } = windowStatistics(audio, 10, 5);
  // It removes what is slow.
  const filter = [0, 0, 1, -4, 6, -4, 1, 0, 0, 0];
  const dot = (valueAt) => filter.reduce((total, tap, index) => total + tap * valueAt(index), 0);
  const outputs = Array.from({ length: audio.length / 5 - 1 }, (_, frame) => dot((tap) => audio[5 * frame + tap]));
  const average = (values) => values.reduce((a, b) => a + b) / values.length;
  const variance = average(outputs.map((value) => value ** 2)) - average(outputs) ** 2;
  const fromRoot = filter.reduce(
    (total, _, column) => total + dot((row) => Math.fround(cholesky[row][column])) ** 2,
    0,
  );
  expect(dot((tap) => mean[tap])).toBeCloseTo(average(outputs), 9);
  expect(Math.abs(fromRoot - variance)).toBeLessThan(1e-4 * (variance + 1e-5));
});

test("16-bit weights in shards give transformers' logits", async () => {
  expectClose(
    await logitsOf(fixture("wav2vec2-half")),
    readTensors("wav2vec2-half/blocks.safetensors").values("logits"),
    5e-5,
  );
});

test("both spellings of the weight norm give the same logits", async () => {
  const respell = (header) =>
    header.includes("weight_g")
      ? header
          .replace("weight_g", "parametrizations.weight.original0")
          .replace("weight_v", "parametrizations.weight.original1")
      : header
          .replace("parametrizations.weight.original0", "weight_g")
          .replace("parametrizations.weight.original1", "weight_v");
  expectClose(
    await logitsOf(alteredModel({ "model.safetensors": withHeader(respell) })),
    await logitsOf(TINY_MODEL),
    0,
  );
});

test("a 1 s clip gives the same logits alone as together with a 10 s clip", async () => {
  using model = await loadModel(TINY_MODEL);
  const [short, long] = [samples.subarray(0, 16_000), repeatedTo(samples, 160_000)];
  using alone = await model.logits(short);
  const together = await Promise.all([long, short].map((each) => model.logits(each)));
  expect(together.map(({ shape }) => shape)).toEqual([
    [1, 499, 13],
    [1, 49, 13],
  ]);
  expectClose(together[1], alone, 0);
  for (const logits of together) logits.dispose();
});

test("weights are held once, and frozen", async () => {
  const before = memory().liveBytes;
  const model = await load(TINY_MODEL);
  const parameters = model.network.parameters();
  const { positions } = model.network.transformer;
  // Packing rounds the outputs of each group up to whole panels of 16.
  function elementsOf(parameter) {
    const [[outputs, channels], groups] = [parameter.shape, parameter === positions.direction ? positions.groups : 1];
    return channels > 1
      ? (parameter.numel() / outputs) * groups * 16 * Math.ceil(outputs / groups / 16)
      : parameter.numel();
  }
  expect(memory().liveBytes - before).toBe(4 * parameters.reduce((total, each) => total + elementsOf(each), 0));
  expect(parameters.filter((each) => each.requiresGrad)).toEqual([]);
  model.dispose();
});

test("the vocabulary follows the config's blank and the tokenizer's settings", async () => {
  const model = await load(
    alteredModel({
      "config.json": withKeys({ pad_token_id: 3 }),
      "vocab.json": () => JSON.stringify({ A: 0, _: 1, "[UNK]": 2, "[PAD]": 3, B: 4, beyond: 40 }),
      "tokenizer_config.json": () =>
        `\ufeff${JSON.stringify({ do_lower_case: true, word_delimiter_token: "_", unk_token: { content: "[UNK]" } })}`,
    }),
  );
  const { vocabulary } = model.ctc;
  model.dispose();
  expect([vocabulary.size, vocabulary.blank, vocabulary.decode([0, 2, 3, 1, 4, 12])]).toEqual([13, 3, "a b"]);
});

const weights = (change) => ({ "model.safetensors": change });
const config = (keys) => ({ "config.json": withKeys(keys) });

test.each([
  [
    "cut weights",
    weights((file) => file.subarray(0, -10)),
    "BAD_CHECKPOINT",
    /model\.safetensors is damaged.*cut short/,
  ],
  ["empty weights", weights(() => ""), "BAD_CHECKPOINT", /0 bytes/],
  [
    "a web page for weights",
    weights(() => "<!doctype html>".repeat(9)),
    "BAD_CHECKPOINT",
    /not in the safetensors format/,
  ],
  ["a Git LFS pointer", weights(() => "version 1\noid sha256:0"), "BAD_CHECKPOINT", /git lfs pull/],
  ["a garbled header", weights((file) => file.fill(0, 20, 30)), "BAD_CHECKPOINT", /does not parse/],
  [
    "a wrong byte count",
    weights(withHeader((text) => text.replace('"F32"', '"F16"'))),
    "BAD_CHECKPOINT",
    /not F16 of shape/,
  ],
  [
    "a missing weight",
    weights(withHeader((text) => text.replace("k_proj.bias", "x"))),
    "BAD_CHECKPOINT",
    /no .*k_proj\.bias/,
  ],
  ["no head", weights(withHeader((text) => text.replaceAll("lm_head", "x"))), "UNSUPPORTED_MODEL", /no CTC head/],
  ["no weights", weights(null), "MODEL_NOT_FOUND", /no model\.safetensors/],
  ["no vocabulary", { "vocab.json": null }, "MODEL_NOT_FOUND", /no vocab\.json/],
  ["a broken config", { "config.json": () => "{" }, "BAD_CHECKPOINT", /config\.json is damaged/],
  ["a config of other sizes", config({ intermediate_size: 38 }), "BAD_CHECKPOINT", /shape \[37, 30\], not \[38, 30\]/],
  ["a config with a wrong type", config({ hidden_size: "30" }), "BAD_CHECKPOINT", /hidden_size/],
  ["another architecture", config({ model_type: "wavlm" }), "UNSUPPORTED_MODEL", /model_type is "wavlm"/],
  ["an adapter", config({ add_adapter: true }), "UNSUPPORTED_MODEL", /add_adapter/],
  ["another activation", config({ hidden_act: "swish" }), "UNSUPPORTED_MODEL", /hidden_act/],
])("a model with %s is refused by name", async (_, changes, code, message) => {
  await expect(load(alteredModel(changes))).rejects.toEqual(failure(code, message));
});

test.each(["wav2vec2-group", "wav2vec2-stable"])("the features of %s are transformers' hidden states", async (name) => {
  using model = await loadModel(fixture(name));
  for (const [layer, block] of ["layerInput", "layer0", "transformer"].entries()) {
    using features = await model.features(clip, { layer });
    expectClose(features, readTensors(`${name}/blocks.safetensors`).values(block), 1e-4);
  }
  await expect(model.features(clip, { layer: 3 })).rejects.toEqual(failure("INVALID_ARGUMENT", /from 0 to 2/));
});
