/** The server on real models, with both of OpenAI's clients. */
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { readAudio } from "ossicle/audio";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { dataPath, projectPath, SAMPLE, SAMPLE_TEXT } from "../support/files.ts";
import { runLoad, textOfRequest } from "../support/load.ts";
import { fileOf, openRealtime, pcmOf, startServer } from "../support/server.ts";

const MODELS = ["nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-base", "facebook/wav2vec2-base-960h"];
const server = await startServer([...MODELS.flatMap((name) => ["--model", name]), "--api-key", "key"], {
  apiKey: "key",
});
afterAll(() => server.stop());

const clipIn = (folder, start) =>
  dataPath(`${folder}/${readdirSync(dataPath(folder)).find((name) => name.startsWith(start))}`);
const GERMAN = clipIn("languages", "fleurs-de");

test("the Python client parses every route and format by its own types", () => {
  const options = [projectPath("reference/openai_client.py"), `${server.url}/v1`, "key", SAMPLE, GERMAN, SAMPLE_TEXT];
  const results = JSON.parse(execFileSync(projectPath(".peers/checks/bin/python"), options, { encoding: "utf8" }));
  const { transcriptions, translations, timed, stream, models, alignment, refusal } = results;
  expect(transcriptions).toMatchObject({
    json: { text: SAMPLE_TEXT },
    verbose_json: { text: SAMPLE_TEXT, language: "english" },
    text: `${SAMPLE_TEXT}\n`,
    srt: expect.stringMatching(/^1\n00:00:00,\d+ --> .*\nThe smallest/),
    vtt: expect.stringMatching(/^WEBVTT\n\n.*The smallest/s),
  });
  for (const result of Object.values(translations)) expect(result.text ?? result).toMatch(/\bthe\s+island/);
  expect(timed.words.map(({ word }) => word).join(" ")).toBe(SAMPLE_TEXT);
  expect([stream.map(({ delta }) => delta).join(""), stream.at(-1).text]).toEqual([SAMPLE_TEXT, SAMPLE_TEXT]);
  expect(alignment).toMatch(/^1\n00:00:00,\d+ --> .*\nThe smallest/);
  expect([models, refusal]).toEqual([MODELS, "model_not_found"]);
});

test("the Node client gets a translation in every format", async () => {
  for (const response_format of ["json", "verbose_json", "text", "srt", "vtt"]) {
    const result = await server.client.audio.translations.create({
      file: fileOf(GERMAN),
      model: "whisper-1",
      response_format,
    });
    expect(result.text ?? result).toMatch(/\bthe\s+island/);
  }
});

test("speech that the first model does not know goes to Whisper, unless that model was named", async () => {
  const file = fileOf(clipIn("languages", "zh"));
  const create = (model) => server.client.audio.transcriptions.create({ file, model });
  expect(await create("whisper-1")).toMatchObject({
    text: expect.stringMatching(/\p{sc=Han}{4}/u),
    languages: [{ code: "zh" }],
  });
  expect((await create(MODELS[0])).warnings.map(({ code }) => code)).toContain("UNKNOWN_LANGUAGE");
});

test("a Realtime session gives a turn for each sentence", async () => {
  const { append, next, ofType, realtime } = openRealtime(server.client);
  await next("session.created");
  append(Buffer.concat([pcmOf((await readAudio(SAMPLE, { sampleRate: 24_000 })).samples), Buffer.alloc(48_000)]));
  await next("completed", 2);
  expect(ofType("completed").map(({ transcript }) => transcript)).toEqual(SAMPLE_TEXT.split(/(?<=\.) /));
  realtime.close();
});

test("200 mixed requests, 50 at a time, get the texts that they get one by one", async () => {
  const own = await startServer(["--model", "openai/whisper-tiny"]);
  onTestFinished(() => own.stop());
  const names = readdirSync(dataPath("librispeech")).filter(
    (name, index) => name.endsWith(".flac") && index % 12 === 0,
  );
  const [paths, alone] = [names.map((name) => dataPath(`librispeech/${name}`)), new Map()];
  for (const path of paths) alone.set(path, await textOfRequest(own.client, path));
  const answers = await runLoad(own, paths, 200, 50);
  expect(answers).toHaveLength(175);
  expect(answers.filter(({ path, text }) => text !== alone.get(path))).toEqual([]);
  await expect.poll(() => own.metric("ossicle_requests_in_progress")).toBe(0);
  expect(own.lines).toHaveLength(1);
});
