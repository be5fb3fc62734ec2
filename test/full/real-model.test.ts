import { loadModel, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { afterAll, describe, expect, test } from "vitest";
import { countErrors } from "../../dist/text/error-rate.js";
import { expectClose } from "../support/check.ts";
import { ossicle, script } from "../support/command.ts";
import { dataPath, readTensors, SAMPLE } from "../support/files.ts";

const NAME = "facebook/wav2vec2-base-960h";
/** What reference/librispeech.py gives for transformers. */
const TRANSFORMERS = { wer: 0.06697, cer: 0.02271 };
const CHAPTER = "1089-134686-";
const WASM_ONLY = { OSSICLE_NATIVE: "0" };

const model = await loadModel(NAME);
afterAll(() => model.dispose());

const evaluated = async (dataset, env) =>
  JSON.parse((await ossicle(["evaluate", dataset, "--model", NAME, "--format", "json"], { env })).stdout);
let everyClip;
async function librispeech() {
  everyClip ??= await evaluated(dataPath("librispeech"));
  return everyClip;
}

describe.each([
  ["with the addon", {}, /Kernels: native/],
  ["without the addon", WASM_ONLY, /Kernels: WebAssembly/],
])("%s", (_, env, kernels) => {
  test("that kernel is in use", async () => expect((await ossicle(["info"], { env })).stdout).toMatch(kernels));

  test("in float32, logits are within 2e-3 of those that transformers computes in float64", async () => {
    const { stdout } = await script(
      `import { loadModel } from "ossicle";
       import { readAudio } from "ossicle/audio";
       const logits = await (await loadModel("${NAME}", { precision: "float32" })).logits((await readAudio("samples/welcome.flac")).samples);
       console.log(JSON.stringify([...logits.data()]));`,
      { env },
    );
    expectClose(JSON.parse(stdout), readTensors("real-logits.safetensors").values("logits"), 2e-3);
  });

  test("the sample is transcribed from the cache alone", async () => {
    const { stdout } = await ossicle(["transcribe", SAMPLE, "--model", NAME], { env: { ...env, HF_HUB_OFFLINE: "1" } });
    expect(stdout).toBe(
      "THE SMALLEST BONES IN THE BODY CARRY EVERY SOUND WE HEAR THIS SENTENCE WAS TURNED INTO TEXT ON YOUR OWN COMPUTER\n",
    );
  });
});

test("the error rates on LibriSpeech are within 0.1 points of transformers'", async () => {
  const { wer, cer, files } = await librispeech();
  expect(files).toHaveLength(179);
  expectClose([wer, cer], [TRANSFORMERS.wer, TRANSFORMERS.cer], 0.001);
});

test("without the addon, every tenth clip gives the same words", async () => {
  const clips = (await librispeech()).files.filter((_, index) => index % 10 === 0);
  const { stdout } = await ossicle(["transcribe", ...clips.map(({ file }) => file), "--model", NAME], {
    env: WASM_ONLY,
  });
  expect(stdout).toBe(clips.map(({ file, hypothesis }) => `${file}\t${hypothesis}\n`).join(""));
});

test("a chapter joined into one recording scores within 1 point of its utterances", async () => {
  const utterances = (await librispeech()).files.filter(({ file }) => file.includes(CHAPTER));
  const pieces = await Promise.all(utterances.map(async ({ file }) => (await readAudio(file)).samples));
  const samples = new Float32Array(await new Blob(pieces).arrayBuffer());
  const { text, segments, duration } = await transcribe({ samples, sampleRate: 16_000 }, { model });
  const { words, wordErrors } = countErrors(utterances.map(({ reference }) => reference).join(" "), text);
  const errorsOneByOne = utterances.reduce((total, each) => total + each.wordErrors, 0);
  console.log(`Word errors in ${words}: ${wordErrors} joined, ${errorsOneByOne} one by one`);
  expect(Math.abs(wordErrors - errorsOneByOne) / words).toBeLessThanOrEqual(0.01);

  const times = segments.flatMap((segment) => segment.words.flatMap(({ start, end }) => [start, end]));
  expect(times).toEqual(times.toSorted((a, b) => a - b));
  expect(duration - times.at(-1)).toBeLessThan(1);
});

test("a quiet room gives an empty transcript", async () => {
  let state = 1;
  const hiss = Float32Array.from({ length: 5 * 16_000 }, () => {
    state = (state * 48_271) % (2 ** 31 - 1);
    return (state / 2 ** 31 - 0.5) * 1e-3;
  });
  expect((await transcribe({ samples: hiss, sampleRate: 16_000 }, { model })).text).toBe("");
});
