import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { engineMemory, evaluate, finetune, loadModel } from "ossicle";
import { loadSafetensors, saveSafetensors } from "ossicle/nn";
import { afterEach, expect, test } from "vitest";
import { expectClose, failure } from "../support/check.ts";
import {
  alteredModel,
  fixture,
  readJson,
  readTensors,
  TINY_MODEL,
  temporaryFolder,
  withKeys,
} from "../support/files.ts";
import { CLIPS, datasetOf, SHORT_CLIPS } from "../support/training.ts";

const NO_RANDOMNESS = { hidden_dropout: 0, activation_dropout: 0, final_dropout: 0, mask_time_prob: 0 };

async function tune(dataset, options) {
  const output = options?.output ?? temporaryFolder();
  return { output, ...(await finetune(dataset, { model: TINY_MODEL, epochs: 1, output, ...options })) };
}

/** The tiny model without its head, its tokenizer and its prefix. */
async function bareEncoder() {
  const folder = alteredModel({
    "config.json": withKeys(NO_RANDOMNESS),
    "vocab.json": null,
    "tokenizer_config.json": null,
  });
  const weights = Object.entries(await loadSafetensors(join(folder, "model.safetensors")));
  const kept = weights.filter(([name]) => name.startsWith("wav2vec2.") && !name.includes("masked"));
  await saveSafetensors(
    Object.fromEntries(kept.map(([name, x]) => [name.replace("wav2vec2.", ""), x])),
    join(folder, "model.safetensors"),
  );
  for (const [, x] of weights) x.dispose();
  return folder;
}

afterEach(async () => expect((await engineMemory()).liveBytes, "bytes still held by the engine").toBe(0));

test.each([
  ["wav2vec2-group", false],
  ["hubert-stable", true],
])("with randomness off, ten steps of %s follow PyTorch's losses and weights", async (name, trainConvolutions) => {
  const [dataset, model] = [datasetOf(CLIPS), alteredModel({ "config.json": withKeys(NO_RANDOMNESS) }, fixture(name))];
  const settings = { epochs: 10, batchSeconds: 30, learningRate: 1e-3, trainConvolutions };
  const { output, losses } = await tune(dataset, { model, eval: dataset, ...settings });
  const [ours, pytorch] = [readTensors(join(output, "training.checkpoint")), readTensors(`${name}/tuned.safetensors`)];
  expectClose(losses, pytorch.values("losses"), 0, 1e-5);
  const trained = pytorch.names.filter((key) => key !== "losses");
  expect(ours.names.filter((key) => !/^optimiser|masked/.test(key)).sort()).toEqual(trained.sort());
  for (const key of trained) expectClose(ours.values(key), pytorch.values(key), 2e-5);
});

test("the output is a model folder, with the best epoch's weights and a plot", async () => {
  const [dataset, epochs, stages] = [datasetOf(SHORT_CLIPS), [], new Set()];
  const { output, history, best, clips, heldOutClips } = await tune(dataset, {
    eval: dataset,
    epochs: 6,
    learningRate: 0.01,
    batchSeconds: 2,
    onEpoch: (result) => epochs.push(result),
    onProgress: ({ stage }) => stages.add(stage),
  });
  expect([clips, heldOutClips, epochs, [...stages]]).toEqual([8, 8, history, ["check", "evaluate", "train"]]);
  expect(history[6].loss).toBeLessThan(history[0].loss / 4);
  expect(best.wer).toBe(Math.min(...history.slice(1).map(({ wer }) => wer)));
  using model = await loadModel(output);
  expect(await evaluate(dataset, { model })).toMatchObject({ wer: best.wer, cer: best.cer });
  expect(readFileSync(join(output, "training.svg"), "utf8").match(/<circle/g)).toHaveLength(3 * 7);
});

test("a tenth is held out, and frozen layers stay as they were", async () => {
  const { output, clips, heldOutClips, settings } = await tune(datasetOf(SHORT_CLIPS), { freezeLayers: 1 });
  expect([clips, heldOutClips, settings.freezeLayers]).toEqual([7, 1, 1]);
  const [before, after] = [TINY_MODEL, output].map((folder) => readTensors(join(folder, "model.safetensors")));
  const changed = before.names.filter((name) => `${before.values(name)}` !== `${after.values(name)}`);
  expect(changed.sort()).toEqual(
    before.names.filter((name) => /lm_head|layers\.1\.(?!conv|attention.k_proj.bias)/.test(name)).sort(),
  );
});

test("a clip shorter than a time mask trains", async () => {
  const dataset = datasetOf([[1, 1.17, "HI"]]);
  const { losses } = await tune(dataset, { eval: dataset });
  expect(losses[0]).toBeGreaterThan(0);
});

test("prose is brought to the vocabulary's case, without its punctuation", async () => {
  const [plain, prose] = [
    ["THE SEA IS THIN", "SHES ON ONE"],
    ["“The sea—is thin!”", " She’s (on) o\u00adne… "],
  ].map((texts) => datasetOf(texts.map((text, index) => [index, index + 2, text])));
  expect((await tune(prose, { eval: prose })).losses).toEqual((await tune(plain, { eval: plain })).losses);
});

test("every clip that cannot be used is named, and is left out only when that is asked for", async () => {
  const clips = [...SHORT_CLIPS.slice(0, 2), [0, 1, "?!"], [0, 1, "TEN 10%"], [0, 0.1, "SEES"], [0, 1, "HI"]];
  const [dataset, output] = [datasetOf(clips, ["absent.wav,HI"]), join(temporaryFolder(), "tuned")];
  writeFileSync(join(dataset, "5.wav"), "not audio");
  const { code, message } = await tune(dataset, { output }).catch((error) => error);
  const causes = [
    /no audio file for line 8/,
    /no words at line 4/,
    /line 5 \("3.wav"\) with "1" "0" "%"/,
    /too long for its audio at line 6/,
    /cannot be read at line 7/,
  ];
  expect([code, existsSync(output)]).toEqual(["BAD_DATASET", false]);
  for (const cause of causes) expect(message).toMatch(cause);

  const { skipped, clips: used } = await tune(dataset, { skipInvalid: true });
  expect([skipped, used]).toEqual([causes.map((cause) => expect.stringMatching(cause)), 1]);
});

test.each([
  ["a new alphabet", async () => alteredModel({ "config.json": withKeys(NO_RANDOMNESS) })],
  ["a bare encoder", bareEncoder],
])("%s gets a vocabulary in NFC with its combining marks, and a head that learns it", async (_, modelOf) => {
  const dataset = datasetOf([
    [0, 1, "Мои\u0306."],
    [3, 4, "नमो!"],
  ]);
  const model = await modelOf();
  const { output, newTokens, best } = await tune(dataset, { model, eval: dataset, epochs: 150, learningRate: 1e-3 });
  expect(Object.keys(readJson(join(output, "vocab.json"))).slice(5)).toEqual([..."ймоनमो"]);
  expect([newTokens.length, best.cer]).toEqual([11, 0]);
  using tuned = await loadModel(output);
  expect((await evaluate(dataset, { model: tuned })).files.map(({ hypothesis }) => hypothesis)).toEqual(["мой", "नमो"]);
});

test("a vocabulary that is asked for keeps what the head knew of shared letters, and follows the language", async () => {
  const dataset = datasetOf([
    [0, 1, "İSI"],
    [1, 2, "SÄT"],
  ]);
  await expect(tune(dataset)).rejects.toEqual(failure("BAD_DATASET", /"Ä"/));
  const { output } = await tune(dataset, { newVocabulary: true, language: "tr", learningRate: 1e-12 });
  const [before, after] = [TINY_MODEL, output].map((folder) => ({
    labels: readJson(join(folder, "vocab.json")),
    bias: readTensors(join(folder, "model.safetensors")).values("lm_head.bias"),
  }));
  expect(Object.keys(after.labels).slice(5)).toEqual([..."istäı"]);
  expectClose(
    ["<pad>", "|", "s"].map((token) => after.bias[after.labels[token]]),
    ["<pad>", "|", "S"].map((token) => before.bias[before.labels[token]]),
    1e-6,
  );
});

test("a job that cannot fit is refused before its weights are read", async () => {
  const model = alteredModel({
    "config.json": withKeys({ hidden_size: 1920, intermediate_size: 7680, num_hidden_layers: 48 }),
  });
  const output = temporaryFolder();
  await expect(tune(datasetOf(SHORT_CLIPS), { model, output })).rejects.toEqual(
    failure("OUT_OF_MEMORY", /48 of 48 layers frozen.*smaller model/),
  );
  expect(readdirSync(output)).toEqual([]);
});

test("nothing in the output folder is replaced unasked, and the starting model never", async () => {
  const [dataset, model] = [datasetOf(SHORT_CLIPS), alteredModel({})];
  await expect(tune(dataset, { output: model, resume: true })).rejects.toEqual(failure("FILE_EXISTS"));
  await expect(tune(dataset, { model, output: model, overwrite: true })).rejects.toEqual(failure("FILE_ACCESS"));
  writeFileSync(join(model, "added_tokens.json"), "{}");
  await tune(dataset, { output: model, overwrite: true, learningRate: null });
  expect(["added_tokens.json", "text.json"].map((name) => existsSync(join(model, name)))).toEqual([false, true]);
  await expect(tune(dataset, { output: model })).rejects.toEqual(failure("FILE_EXISTS", /training run/));
});

test("a rate that is far too high is an error that says so", async () => {
  const options = { learningRate: 1e30, batchSeconds: 1 };
  await expect(tune(datasetOf(SHORT_CLIPS), options)).rejects.toEqual(failure("DIVERGED", /learning rate/));
});

test("a new head trains alone before the encoder joins it", async () => {
  const dataset = datasetOf(SHORT_CLIPS);
  const { output } = await tune(dataset, { eval: dataset, newVocabulary: true, epochs: 6 });
  const [headBias, headWeight, encoder] = readTensors(join(output, "training.checkpoint")).values("optimiser.counts");
  expect([headBias, headWeight, encoder]).toEqual([6, 6, 3]);
});
