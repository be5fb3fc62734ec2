/** Checkpoints as people publish them. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadModel, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { expect, test } from "vitest";
import { failure } from "../support/check.ts";
import { alteredModel, fixture, readJson, SAMPLE, withKeys } from "../support/files.ts";

const WHISPER = fixture("whisper");
const audio = { samples: (await readAudio(SAMPLE)).samples.subarray(0, 41_000), sampleRate: 16_000 };
const transcribed = async (model, options) => {
  const { text, language } = await transcribe(audio, { model, fallback: false, speechDetection: false, ...options });
  return { text, language };
};
const withGeneration = (keys) => alteredModel({ "generation_config.json": withKeys(keys) }, WHISPER);
const swapping = (a, b) => (bytes) => withKeys({ [a]: JSON.parse(bytes)[b], [b]: JSON.parse(bytes)[a] })(bytes);

test.each([
  ["the tokenizer's, where the config differs", { "config.json": withKeys({ pad_token_id: 1 }) }, 0],
  ["class 0 in fairseq's order", { "vocab.json": swapping("<pad>", "<s>") }, 0],
  [
    "the tokenizer's, where the config has its default",
    { "vocab.json": swapping("<pad>", "E") },
    readJson(fixture("wav2vec2-group/vocab.json")).E,
  ],
  [
    "what finetune trained with",
    { "config.json": withKeys({ pad_token_id: 1, dtype: "float32", torch_dtype: "float32" }) },
    1,
  ],
])("the blank is %s", async (_, changes, blank) => {
  using model = await loadModel(alteredModel(changes));
  expect(model.vocabulary.blank).toBe(blank);
});

test("the tiny model's text depends on the language, the task and the prompt, so comparing texts shows them", async () => {
  const texts = new Set();
  for (const options of [{}, { language: "de" }, { translate: true }, { prompt: "Grüße" }])
    texts.add((await transcribed(WHISPER, { language: "en", ...options })).text);
  expect(texts.size).toBe(4);
});

test("Whisper with vocab.json and merges.txt gives what it does with tokenizer.json", async () => {
  const { model, added_tokens } = readJson(join(WHISPER, "tokenizer.json"));
  const folder = alteredModel({ "tokenizer.json": null }, WHISPER);
  await expect(loadModel(folder)).rejects.toEqual(failure("MODEL_NOT_FOUND", /merges.txt/));
  writeFileSync(join(folder, "vocab.json"), JSON.stringify(model.vocab));
  writeFileSync(join(folder, "merges.txt"), "#version: 0.2\n");
  writeFileSync(
    join(folder, "added_tokens.json"),
    JSON.stringify(Object.fromEntries(added_tokens.map(({ content, id }) => [content, id]))),
  );
  expect(await transcribed(folder, { prompt: "Grüße" })).toEqual(await transcribed(WHISPER, { prompt: "Grüße" }));
});

test.each([
  ["an old generation config", () => JSON.stringify({ decoder_start_token_id: 257, eos_token_id: 256 })],
  ["none", null],
])("with %s, the tokenizer names the tokens", async (_, change) => {
  const { suppress_tokens } = readJson(join(WHISPER, "generation_config.json"));
  const folder = alteredModel(
    { "generation_config.json": change, "config.json": withKeys({ suppress_tokens }) },
    WHISPER,
  );
  const whole = withGeneration({ alignment_heads: [], begin_suppress_tokens: null });
  for (const options of [{}, { language: "de", translate: true }])
    expect(await transcribed(folder, options)).toEqual(await transcribed(whole, options));
});

test.each([
  [{ language: "german" }, { language: "de" }],
  [{ language: "English" }, { language: "en" }],
  [
    { language: "<|de|>", task: "translate" },
    { language: "de", translate: true },
  ],
  [
    {
      forced_decoder_ids: [
        [1, 259],
        [2, 261],
      ],
    },
    { language: "de" },
  ],
  [
    {
      forced_decoder_ids: [
        [1, 258],
        [2, 260],
      ],
    },
    { language: "en", translate: true },
  ],
  [
    {
      forced_decoder_ids: [
        [1, null],
        [2, 261],
      ],
    },
    {},
  ],
])("the generation config %j is obeyed, unless the caller says otherwise", async (keys, options) => {
  const [folder, others] = [withGeneration(keys), { language: "de,en", translate: false }];
  expect(await transcribed(folder)).toEqual(await transcribed(WHISPER, options));
  expect(await transcribed(folder, others)).toEqual(await transcribed(WHISPER, others));
});

test("a fine-tune that translates by default is not aligned", async () => {
  const model = withGeneration({ language: "de", task: "translate" });
  await expect(transcribe(audio, { model, align: true })).rejects.toEqual(failure("INVALID_ARGUMENT", /translates/));
});
