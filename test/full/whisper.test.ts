import { loadModel, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { afterAll, expect, test } from "vitest";
import { countErrors } from "../../dist/text/error-rate.js";
import { verbalize } from "../../dist/text/reading/verbalize.js";
import { boundaryErrors, clipsOf, joined, mean, recognised, SPEAKERS } from "../support/aligned.ts";
import { expectClose } from "../support/check.ts";
import { node, ossicle } from "../support/command.ts";
import { dataPath, SAMPLE, SAMPLE_TEXT } from "../support/files.ts";
import { wordsOf } from "../support/speech.ts";

const model = await loadModel("openai/whisper-base");
afterAll(() => model.dispose());

test.each([{}, { OSSICLE_NATIVE: "0" }])("the sample comes out with punctuation (%j)", async (env) => {
  const { text, language, segments } = JSON.parse(
    (await ossicle(["transcribe", SAMPLE, "--model", "openai/whisper-base", "--format", "json"], { env })).stdout,
  );
  expect([text, language, segments.length]).toEqual([SAMPLE_TEXT, "en", 2]);
});

test("over several passages, nothing is lost or repeated, and align gives exact times", async () => {
  const { samples, sampleRate, text, words } = joined((await clipsOf(dataPath(""), SPEAKERS.heldOut)).slice(0, 7));
  const [plain, aligned] = [
    await transcribe({ samples, sampleRate }, { model }),
    await transcribe({ samples, sampleRate }, { model, align: true }),
  ];
  expect([aligned.text, plain.duration > 75]).toEqual([plain.text, true]);
  expect(Math.abs(wordsOf(plain).length - words.length)).toBeLessThan(0.02 * words.length);
  expect(countErrors(text, verbalize(plain.text)).wordErrors).toBeLessThan(0.1 * words.length);
  expect(mean(boundaryErrors(...recognised(wordsOf(plain), words)))).toBeLessThan(70);
  expect(mean(boundaryErrors(...recognised(wordsOf(aligned), words)))).toBeLessThan(30);
});

test("hiss before and after speech gives no words", async () => {
  const speech = (await readAudio(SAMPLE)).samples;
  const samples = Float32Array.from(
    { length: 80 * 16_000 },
    (_, index) => (speech[index - 35 * 16_000] ?? 0) + 0.002 * Math.sin(index * index),
  );
  const { segments } = await transcribe({ samples, sampleRate: 16_000 }, { model });
  expect(segments.map(({ words }) => words.length)).toEqual([11, 10]);
  expectClose([segments[0].start, segments[1].end], [35.15, 42.66], 0.2);
});

test.each([24, 27, 28.3])(
  "speech that starts %f s in, and so crosses the 30 s mark, is there once",
  async (seconds) => {
    const speech = (await readAudio(SAMPLE)).samples;
    const samples = new Float32Array(seconds * 16_000 + speech.length);
    samples.set(speech, seconds * 16_000);
    const { text } = await transcribe({ samples, sampleRate: 16_000 }, { model });
    expect(countErrors(SAMPLE_TEXT, text).wordErrors).toBeLessThanOrEqual(1);
    expect(text.split(" ").length).toBe(21);
  },
);

test.each([
  ["speech-units", /^((1?\d|2[0-3])[ \n]){40,}$/],
  ["letter-durations", /^T +0\.\d\d s\n.*agree on (9\d|100)% /s],
])("the example %s runs", async (name, output) => {
  const { status, stdout, stderr } = await node(["--import", "tsx", `examples/${name}.ts`]);
  expect([status, stdout], stderr).toEqual([0, expect.stringMatching(output)]);
});
