import { cpSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { engineMemory, evaluate, finetune, loadModel, transcribe } from "ossicle";
import { memory } from "ossicle/tensor";
import { expect, test } from "vitest";
import { ModelCache } from "../../dist/engine/model-cache.js";
import { failure } from "../support/check.ts";
import { alteredModel, fixture, SAMPLE, TINY_MODEL, temporaryFolder } from "../support/files.ts";
import { datasetOf, resultsIn, SHORT_CLIPS } from "../support/training.ts";

const liveBytes = async () => (await engineMemory()).liveBytes;
const textWith = async (model) => (await transcribe(SAMPLE, { model })).text;

test("a model goes with its last handle", async () => {
  const [folder, before] = [alteredModel({}), await liveBytes()];
  const [first, second] = [await loadModel(folder), await loadModel(folder)];
  first.dispose();
  await textWith(second);
  expect(await liveBytes()).toBeGreaterThan(before);
  second.dispose();
  expect(await liveBytes()).toBe(before);
});

test("a model in another precision is another model", async () => {
  using plain = await loadModel(TINY_MODEL);
  const withOne = await liveBytes();
  using quantized = await loadModel(TINY_MODEL, { precision: "int8" });
  expect([plain.precision, quantized.precision, (await liveBytes()) > withOne]).toEqual(["auto", "int8", true]);
});

test("the language model of one task does not stay for the next", async () => {
  for (const word of ["TEA", "NOSE"]) {
    const lm = Buffer.from(`\\data\\\nngram 1=2\n\\1-grams:\n-1 ${word}\n-9 <unk>\n\\end\\\n`);
    const { text } = await transcribe(SAMPLE, {
      model: TINY_MODEL,
      lm,
      lmWeight: 3,
      wordBonus: 20,
      beam: 8,
      speechDetection: false,
    });
    expect(text).toContain(`${word} ${word}`);
  }
});

test("a model is held once, however it is named", async () => {
  const [folder, link, before] = [alteredModel({}), join(temporaryFolder(), "link"), await liveBytes()];
  symlinkSync(folder, link);
  const first = await loadModel(folder);
  const withOne = await liveBytes();
  const others = await Promise.all([`${folder}/`, link, pathToFileURL(folder)].map((name) => loadModel(name)));
  expect(await liveBytes()).toBe(withOne);
  for (const model of others) model.dispose();
  expect(await textWith(first)).toBe(await textWith(folder));
  first.dispose();
  await textWith(link);
  expect(await liveBytes()).toBeLessThan(withOne + (withOne - before) / 2);
});

test("a folder whose files change is loaded again, and a handle keeps what it loaded", async () => {
  const [folder, other] = [alteredModel({}), fixture("hubert-stable")];
  using held = await loadModel(folder);
  const before = await textWith(folder);
  cpSync(other, folder, { recursive: true });
  expect([await textWith(folder), await textWith(held)]).toEqual([await textWith(other), before]);
  expect(await textWith(folder)).not.toBe(before);
});

test("to stay within its budget it evicts the least recently used, but none that is in use", async () => {
  let budget = Infinity;
  const [cache, start] = [new ModelCache(() => budget), memory().liveBytes];
  const [a, b, c] = [0, 1, 2].map(() => ({ name: alteredModel({}), device: "cpu", precision: "float32" }));
  async function use(named) {
    using lease = await cache.lease(named, {});
    return lease.model;
  }
  const [first, second] = [await use(a), await use(b)];
  budget = 2.5 * readFileSync(join(TINY_MODEL, "model.safetensors")).length;
  await use(a);
  await use(c);
  expect([(await use(a)) === first, (await use(b)) === second]).toEqual([true, false]);
  {
    using lease = await cache.lease(a, {});
    cache.shrinkTo(0);
    expect(await use(a)).toBe(lease.model);
  }
  cache.shrinkTo(0);
  expect(memory().liveBytes).toBe(start);
});

const SETTINGS = { model: TINY_MODEL, epochs: 2, batchSeconds: 2, learningRate: 0.003 };

test("a model that is tuned again into one folder is evaluated anew", async () => {
  const [dataset, output, alone] = [datasetOf(SHORT_CLIPS), temporaryFolder(), temporaryFolder()];
  await finetune(dataset, { ...SETTINGS, learningRate: 1e-6, output });
  const first = await evaluate(dataset, { model: output });
  for (const folder of [output, alone]) await finetune(dataset, { ...SETTINGS, output: folder, overwrite: true });
  expect(await evaluate(dataset, { model: output })).toEqual(await evaluate(dataset, { model: alone }));
  expect(await evaluate(dataset, { model: output })).not.toEqual(first);
  expect(readdirSync(output)).toEqual(readdirSync(alone));
});

test("a run that overwrites leaves the old model until it has ended well, and can be resumed", async () => {
  const [dataset, output, alone] = [datasetOf(SHORT_CLIPS), temporaryFolder(), temporaryFolder()];
  await finetune(dataset, { ...SETTINGS, output });
  const [old, stop] = [resultsIn(output), new AbortController()];
  for (const learningRate of [1e30, 30])
    await expect(
      finetune(dataset, { ...SETTINGS, output, overwrite: true, newVocabulary: true, learningRate }),
    ).rejects.toEqual(failure("DIVERGED"));
  const onProgress = ({ stage }) => stage === "train" && stop.abort();
  const settings = { ...SETTINGS, epochs: 30, seed: 1, newVocabulary: true };
  await expect(
    finetune(dataset, { ...settings, output, overwrite: true, signal: stop.signal, onProgress }),
  ).rejects.toEqual(failure("CANCELLED"));
  expect(resultsIn(output)).toEqual(old);
  await finetune(dataset, { output, resume: true });
  await finetune(dataset, { ...settings, output: alone });
  expect([resultsIn(output), readdirSync(output)]).toEqual([resultsIn(alone), readdirSync(alone)]);
});
