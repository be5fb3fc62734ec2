/** Which models are downloaded and used when none is named. Tiny ones stand in for them on a hub of our own. */
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readAudio } from "ossicle/audio";
import { expect, test } from "vitest";
import { oneLine } from "../support/check.ts";
import { ossicle, script } from "../support/command.ts";
import { alteredModel, fixture, SAMPLE, temporaryFolder, wavOf } from "../support/files.ts";
import { startHub } from "../support/hub.ts";

const PARAKEET = "nvidia/parakeet-tdt-0.6b-v3";
const [TINY, BASE, SMALL, TURBO] = ["tiny", "base", "small", "large-v3-turbo"].map((size) => `openai/whisper-${size}`);
const { samples } = await readAudio(SAMPLE);

/** The tiny Whisper's second language becomes one that Parakeet lacks. */
function whisper() {
  const inKorean = (bytes) => String(bytes).replaceAll("<|de|>", "<|ko|>");
  return alteredModel({ "generation_config.json": inKorean, "tokenizer.json": inKorean }, fixture("whisper"));
}

async function machine(served = [PARAKEET, TINY, BASE, SMALL, TURBO]) {
  const models = Object.fromEntries(
    served.map((name) => [name, name === PARAKEET ? fixture("parakeet-tdt") : whisper()]),
  );
  const [hub, cache] = [await startHub({ models }), temporaryFolder()];
  const [env, clip] = [
    { HF_ENDPOINT: hub.url, HF_HUB_CACHE: cache, HF_HUB_OFFLINE: "" },
    join(temporaryFolder(), "clip.wav"),
  ];
  writeFileSync(clip, wavOf([samples.subarray(0, 20_000)], 16_000));
  async function run(flags, more) {
    const result = await ossicle(["transcribe", clip, "--format", "json", ...flags], { env: { ...env, ...more } });
    return { ...result, ...(result.status === 0 && JSON.parse(result.stdout)) };
  }
  const downloaded = () =>
    readdirSync(cache)
      .filter((name) => existsSync(join(cache, name, "blobs")))
      .map((name) => name.replace("models--", "").replace("--", "/"));
  return { hub, env, clip, run, downloaded };
}

test.each([
  [["--language", "de-AT"], PARAKEET],
  [["--language", "ko"], TURBO],
  [["--language", "en", "--prompt", "Hi."], TURBO],
  [["--language", "en", "--no-fallback"], TURBO],
  [["--language", "ko", "--translate"], SMALL],
])("%j downloads %s alone, once, with its size and the alternative", async (flags, name) => {
  const { run, downloaded } = await machine();
  const { model, stderr } = await run(flags);
  expect([model, downloaded()]).toEqual([name, [name]]);
  expect(stderr).toMatch(new RegExp(`^Downloading ${name} \\(1 MB\\).*290 MB.*--model ${BASE}\\.$`, "m"));
  expect((await run(flags)).stderr).not.toMatch(/Downloading/);
});

test("without a language, the smallest Whisper tells it", async () => {
  const { run, downloaded } = await machine();
  const { stderr, status } = await run([]);
  expect([status, downloaded().includes(BASE)]).toEqual([0, false]);
  expect(stderr).toMatch(`Downloading ${TINY} (1 MB) to tell the language`);
});

test("offline, or where the hub is down, the best cached model serves", async () => {
  const { run, hub } = await machine();
  expect((await run(["--language", "en"], { HF_HUB_OFFLINE: "1" })).stderr).toEqual(oneLine(`${PARAKEET}.*OFFLINE`));
  for (const model of [TINY, BASE]) await run(["--model", model, "--no-fallback"]);
  const offline = await run(["--language", "en"], { HF_HUB_OFFLINE: "1" });
  expect([offline.model, offline.stderr]).toEqual([BASE, expect.stringMatching(`^Using ${BASE}, .*${PARAKEET}`)]);
  hub.close();
  expect((await run(["--language", "en"])).model).toBe(BASE);
});

test.each(["xx", "deu"])("the mistyped language %s is refused before any download", async (language) => {
  const { run, downloaded } = await machine();
  expect((await run(["--language", language])).stderr).toMatch(new RegExp(`^error: .*such as "de".*"${language}"`));
  expect(downloaded()).toEqual([]);
});

test("a mirror that has only the small model still serves", async () => {
  expect((await (await machine([BASE])).run(["--language", "en"])).model).toBe(BASE);
});

test("Parakeet alone serves offline, with no model to tell the language", async () => {
  const { run } = await machine();
  await run(["--language", "en"]);
  const { model, language } = await run([], { HF_HUB_OFFLINE: "1" });
  expect([model, language]).toEqual([PARAKEET, undefined]);
});

test("a program that follows no progress is still told of the download", async () => {
  const { env, clip } = await machine();
  const source = `import { transcribe } from "ossicle"; await transcribe(${JSON.stringify(clip)}, { language: "en" });`;
  expect((await script(source, { env })).stderr).toEqual(oneLine(`Downloading ${PARAKEET}`));
});

test("an option that no default model takes is refused before any download", async () => {
  const { run, downloaded } = await machine();
  expect((await run(["--lm", "samples/words.arpa"])).stderr).toMatch(
    /lm.*does not apply to Parakeet TDT.*Parakeet CTC/,
  );
  expect(downloaded()).toEqual([]);
});
