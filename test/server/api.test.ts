/** The HTTP routes through OpenAI's client, on tiny models. The library gives the expected results. */

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import fc from "fast-check";
import { align, formatTranscript, transcribe } from "ossicle";
import { afterAll, describe, expect, test } from "vitest";
import { fixture, SAMPLE, TINY_MODEL } from "../support/files.ts";
import { encodedForm, fileOf, formOf, startServer } from "../support/server.ts";
import { wordsOf } from "../support/speech.ts";

const [PARAKEET, WHISPER] = [fixture("parakeet-tdt"), fixture("whisper")];
const MODELS = [TINY_MODEL, PARAKEET, WHISPER];
const server = await startServer(MODELS.flatMap((model) => ["--model", model]));
afterAll(() => server.stop());
const { audio, models } = server.client;
const file = fileOf(SAMPLE);
const expected = await transcribe(SAMPLE, { model: TINY_MODEL });
const post = (route, fields) => fetch(`${server.url}/v1/audio/${route}`, { method: "POST", body: formOf(fields) });

describe("transcriptions", () => {
  const create = (fields) => audio.transcriptions.create({ file, model: "whisper-1", ...fields });

  test("every format has the library's words, from the first model", async () => {
    expect(expected.segments.length).toBeGreaterThan(0);
    expect(await create()).toMatchObject({ text: expected.text, usage: { type: "duration", seconds: 8 } });
    for (const [response_format, format] of Object.entries({ text: "txt", srt: "srt", vtt: "vtt" }))
      expect(await create({ response_format })).toBe(formatTranscript(expected, format));
    expect(await create({ response_format: "ctm" })).toBe(formatTranscript(expected, "ctm", { name: "welcome" }));
  });

  test.each([
    [undefined, true, false],
    [["word"], false, true],
    [["word", "segment"], true, true],
  ])("verbose_json with the granularities %s", async (timestamp_granularities, hasSegments, hasWords) => {
    const result = await create({ response_format: "verbose_json", timestamp_granularities });
    const timed = (items, key) => items?.map((item) => [item[key], item.start, item.end]);
    expect(result).toMatchObject({ task: "transcribe", text: expected.text, duration: expected.duration });
    expect(timed(result.segments, "text")).toEqual(hasSegments ? timed(expected.segments, "text") : undefined);
    expect(timed(result.words, "word")).toEqual(hasWords ? timed(wordsOf(expected), "word") : undefined);
  });

  test("a stream's deltas join to its text, with log probabilities if they are asked for", async () => {
    const events = [];
    for await (const event of await create({ stream: true, include: ["logprobs"] })) events.push(event);
    const done = events.pop();
    expect(done).toMatchObject({ type: "transcript.text.done", text: expected.text });
    expect(events.map(({ delta }) => delta).join("")).toBe(expected.text);
    const scores = events.flatMap(({ logprobs }) =>
      logprobs.map(({ logprob }) => Number(Math.exp(logprob).toFixed(3))),
    );
    expect(scores).toEqual(wordsOf(expected).map(({ score }) => score));
  });

  test.each(MODELS)("the fields that clients send by habit work with %s", async (model) => {
    const habits = { temperature: 0.2, language: "en", prompt: "word ".repeat(3000), chunking_strategy: "auto" };
    const { text } = await create({ model, ...habits });
    expect(text).toBeTypeOf("string");
    if (model === TINY_MODEL) expect(text).toBe(expected.text);
  });

  test("a language that the first model lacks goes to one that knows it", async () => {
    const { text } = await transcribe(SAMPLE, { model: WHISPER, language: "de" });
    expect(await create({ language: "de", response_format: "verbose_json" })).toMatchObject({
      text,
      language: "german",
    });
  });

  test.each([
    [{ model: "openai/whisper-base" }, 404, "model_not_found", "model"],
    [{ model: fixture("parakeet-ctc") }, 404, "model_not_found", "model"],
    [{ model: "__proto__" }, 404, "model_not_found", "model"],
    [{ response_format: "xml" }, 400, "invalid_value", "response_format"],
    [{ language: "English, please" }, 400, "invalid_value", "language"],
    [{ temperature: 7 }, 400, "invalid_value", "temperature"],
    [{ timestamp_granularities: ["letter"] }, 400, "invalid_value", "timestamp_granularities"],
    [{ channel: 3 }, 400, "invalid_argument", null],
    [{ file: new File([], "empty.wav") }, 400, "bad_audio", "file"],
    [{ file: new File([readFileSync(SAMPLE).subarray(0, 20)], "cut.flac"), stream: true }, 400, "bad_audio", "file"],
  ])("%o is refused in OpenAI's shape", async (fields, status, code, param) => {
    await expect(create(fields)).rejects.toMatchObject({ status, code, param, type: "invalid_request_error" });
  });

  test("an error names the client's file, and one within a stream reaches the client", async () => {
    const stream = await create({
      file: new File([readFileSync(SAMPLE).subarray(0, 90_000)], "mine.flac"),
      stream: true,
    });
    const read = async () => {
      for await (const _ of stream);
    };
    await expect(read()).rejects.toThrow(/^Cannot read mine\.flac: it is cut short/);
  });
});

test("a translation goes to the model that can make one", async () => {
  const { text } = await transcribe(SAMPLE, { model: WHISPER, translate: true });
  const result = await audio.translations.create({ file, model: "whisper-1", response_format: "verbose_json" });
  expect(result).toMatchObject({ task: "translate", language: "english", text });
  await expect(audio.translations.create({ file, model: PARAKEET })).rejects.toMatchObject({
    status: 400,
    param: "model",
  });
});

describe("alignments", () => {
  const { text } = expected;

  test("the text is a field or a file, in any encoding that is marked or named, and only JSON can show a mismatch", async () => {
    const aligned = await align(SAMPLE, `${text} É`, { model: TINY_MODEL });
    for (const fields of [
      { text: `${text} É` },
      { text: new File([Buffer.from(`\ufeff${text} É`, "utf16le")], "a.txt") },
      { text: new File([Buffer.from(`${text} É`, "latin1")], "a.txt"), encoding: "windows-1252" },
    ])
      expect(await (await post("alignments", { file, ...fields })).json()).toEqual(aligned);
    expect(aligned.warnings[0].code).toBe("TEXT_MISMATCH");
    const subtitles = await post("alignments", { file, text, response_format: "srt" });
    expect([subtitles.status, (await subtitles.json()).error.code]).toEqual([422, "text_mismatch"]);
  });

  test.each([
    [{}, "text"],
    [{ text: new File([Buffer.from("Café", "latin1")], "a.txt") }, "text"],
    [{ text, model: WHISPER }, "model"],
  ])("%o is refused", async (fields, param) => {
    const response = await post("alignments", { file, ...fields });
    expect([response.status, (await response.json()).error.param]).toEqual([400, param]);
  });
});

test("a client that offers HTTP/2, as Java's does, is answered in HTTP/1.1", async () => {
  const { type, body } = await encodedForm({ file });
  const headers = { "content-type": type, connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "" };
  const [response] = await once(
    request(`${server.url}/v1/audio/transcriptions`, { method: "POST", headers }).end(body),
    "response",
  );
  expect((await json(response)).text).toBe(expected.text);
  expect((await fetch(`${server.url}/v1/realtime`)).status).toBe(426);
});

test("the models on offer are listed, and no other is found", async () => {
  expect((await models.list()).data.map(({ id }) => id)).toEqual(MODELS);
  expect(await models.retrieve(WHISPER)).toMatchObject({ id: WHISPER, object: "model" });
  await expect(models.retrieve("openai/whisper-base")).rejects.toMatchObject({ status: 404 });
});

test("concurrent requests get the texts that they get one by one", async () => {
  const requests = [0, 1, 2].flatMap(() => MODELS.map((model) => ({ file, model, language: "en" })));
  const alone = [];
  for (const request of requests.slice(0, MODELS.length)) alone.push(await audio.transcriptions.create(request));
  expect(await Promise.all(requests.map((each) => audio.transcriptions.create(each)))).toEqual(
    [alone, alone, alone].flat(),
  );
});

test("a damaged form gets a client's error or a result, and nothing stays in progress", async () => {
  const { type, body } = await encodedForm({ model: "whisper-1", file: new File(["RIFF"], "a.wav"), "include[]": "x" });
  const edit = fc.record({ at: fc.nat(body.length), removed: fc.nat(40), added: fc.uint8Array({ maxLength: 8 }) });
  async function check(edits, contentType) {
    const splice = (bytes, { at, removed, added }) =>
      Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
    const request = { method: "POST", headers: { "content-type": contentType }, body: edits.reduce(splice, body) };
    const response = await fetch(`${server.url}/v1/audio/transcriptions`, request);
    expect((await response.json()).error.type).toBe("invalid_request_error");
  }
  const types = fc.constantFrom(
    type,
    type,
    type,
    "multipart/form-data",
    "multipart/form-data; boundary=",
    "application/json",
  );
  await fc.assert(fc.asyncProperty(fc.array(edit, { maxLength: 4 }), types, check), { numRuns: 150 });
  await expect.poll(() => server.metric("ossicle_requests_in_progress")).toBe(0);
  expect(server.lines).toHaveLength(1);
});

test("the metrics count requests and audio, in Prometheus's format", async () => {
  const names = [
    'ossicle_requests_total{route="/v1/audio/transcriptions",status="200"}',
    'ossicle_audio_seconds_total{task="transcribe"}',
  ];
  const read = () => Promise.all(names.map(server.metric));
  await post("transcriptions", { file });
  const before = await read();
  await post("transcriptions", { file });
  await fetch(`${server.url}/"odd\\path"`);
  expect((await read()).map((value, index) => value - before[index])).toEqual([1, expect.closeTo(expected.duration)]);
  for (const line of (await server.metrics()).trimEnd().split("\n"))
    expect(line).toMatch(/^(# (HELP|TYPE) \w+ .+|\w+(\{\w+="[\w/.+]+"(,\w+="[\w/.+]+")*\})? [\d.e+-]+)$/);
});
