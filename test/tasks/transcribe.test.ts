import { createReadStream, readFileSync } from "node:fs";
import { PassThrough, Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { engineMemory, formatTranscript, loadModel, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { afterAll, afterEach, beforeEach, expect, test } from "vitest";
import { failure } from "../support/check.ts";
import { script } from "../support/command.ts";
import { fixture, readJson, SAMPLE, TINY_MODEL, wavOf } from "../support/files.ts";
import { listen } from "../support/hub.ts";
import { repeatedTo } from "../support/mixes.ts";

const model = await loadModel(TINY_MODEL);
const { samples, sampleRate } = await readAudio(SAMPLE);
const audioOf = (seconds) => ({ samples: repeatedTo(samples, seconds * sampleRate), sampleRate });
const engineBytes = async () => (await engineMemory()).liveBytes;

let bytesBefore;
beforeEach(async () => {
  bytesBefore = await engineBytes();
});
afterEach(async () => expect(await engineBytes()).toBe(bytesBefore));
afterAll(() => model.dispose());

test.each(["wav2vec2-group", "hubert-stable"])("%s gives transformers' text", async (name) => {
  using other = await loadModel(fixture(name));
  const { text, duration } = await transcribe(audioOf(3), { model: other });
  expect([text, duration]).toEqual([readJson(fixture(`${name}/text.json`)), 3]);
});

test("every kind of source, ten at once, gives the same transcript", async () => {
  const expected = await transcribe(SAMPLE, { model });
  const bytes = readFileSync(SAMPLE);
  const sources = () => [
    bytes,
    new Blob([bytes]),
    createReadStream(SAMPLE),
    { samples, sampleRate },
    wavOf([samples, samples], sampleRate),
  ];
  expect(await Promise.all([...sources(), ...sources()].map((source) => transcribe(source, { model })))).toEqual(
    new Array(10).fill(expected),
  );
  expect(JSON.parse(formatTranscript(expected, "json"))).toEqual(expected);
});

test("channels in opposite phase do not cancel", async () => {
  const miswired = wavOf([samples, samples.map((sample) => -sample)], sampleRate);
  expect(await transcribe(miswired, { model })).toEqual(await transcribe(SAMPLE, { model }));
});

test("a long recording reports segments and progress as it goes", async () => {
  const [audio, events] = [audioOf(100), []];
  const record = (event) => events.push(event);
  const transcript = await transcribe(audio, { model, onProgress: record, onSegment: record });
  expect(events.filter(({ words }) => words)).toEqual(transcript.segments);
  expect(events.findIndex(({ words }) => words)).toBeLessThan(events.findIndex(({ done }) => done > 50));
  const progress = events.filter(({ stage }) => stage);
  const done = progress.map((event) => event.done);
  expect([done[0], done.at(-1), done.length > 3, done.toSorted((a, b) => a - b)]).toEqual([0, 100, true, done]);
  expect(new Set(progress.map(({ total }) => total))).toEqual(new Set([100]));

  const times = transcript.segments.flatMap(({ words }) => words.flatMap(({ start, end }) => [start, end]));
  expect(times).toEqual(times.toSorted((a, b) => a - b));
});

test.each([
  ["no samples", new Float32Array()],
  ["less than a frame", samples.subarray(8000, 8399)],
  ["a twentieth of a second", samples.subarray(8000, 8800)],
  ["silence", new Float32Array(40 * sampleRate)],
  [
    "dithered silence with an offset",
    Float32Array.from({ length: sampleRate }, (_, index) => 0.01 + ((index % 3) - 1) / 32768),
  ],
])("%s gives an empty transcript", async (_, quiet) => {
  const duration = Math.round((1000 * quiet.length) / sampleRate) / 1000;
  expect(await transcribe({ samples: quiet, sampleRate }, { model })).toEqual({
    text: "",
    duration,
    model: TINY_MODEL,
    segments: [],
    warnings: [],
  });
});

test("cancelling stops the reading and the work, and leaves other tasks alone", async () => {
  const controller = new AbortController();
  let secondsRead = 0;
  async function* endless() {
    yield wavOf([[]], sampleRate).fill(255, 40, 44);
    for (; ; secondsRead++) yield wavOf([samples.subarray(0, sampleRate)], sampleRate).subarray(44);
  }
  const onProgress = ({ done }) => done > 0 && controller.abort("enough");
  const other = transcribe(audioOf(70), { model });
  await expect(transcribe(endless(), { model, signal: controller.signal, onProgress })).rejects.toMatchObject({
    code: "CANCELLED",
    cause: "enough",
  });
  expect(await other).toEqual(await transcribe(audioOf(70), { model }));
  expect(secondsRead).toBeLessThan(75);
  await expect(transcribe(SAMPLE, { model, signal: controller.signal })).rejects.toEqual(failure("CANCELLED"));
});

test("an error in a callback or a stream ends its task", async () => {
  const error = new Error("from the caller");
  function fail() {
    throw error;
  }
  await expect(transcribe(SAMPLE, { model, onSegment: fail })).rejects.toBe(error);
  await expect(transcribe(SAMPLE, { model, onSegment: () => sleep(20).then(fail) })).rejects.toBe(error);
  await expect(transcribe(createReadStream("no-such-file.wav"), { model })).rejects.toEqual(
    failure("FILE_ACCESS", /ENOENT/),
  );
  const broken = { [Symbol.asyncIterator]: () => ({ next: fail }) };
  await expect(transcribe(broken, { model })).rejects.toEqual(failure("FILE_ACCESS", /from the caller/));
});

test("cancelling closes a stream that has stalled", async () => {
  let cancelled = false;
  const streams = [
    new PassThrough(),
    new ReadableStream({
      cancel() {
        cancelled = true;
      },
    }),
  ];
  for (const stream of streams) {
    await expect(transcribe(stream, { model, signal: AbortSignal.timeout(20) })).rejects.toEqual(failure("CANCELLED"));
  }
  expect([streams[0].destroyed, cancelled]).toEqual([true, true]);
});

test.each([
  [model],
  [TINY_MODEL],
  [null],
  [{ modle: TINY_MODEL }],
  [{ signal: new AbortController() }],
  [{ onProgress: true }],
])("mistaken options are refused, not ignored (%#)", async (options) =>
  expect(transcribe(SAMPLE, options)).rejects.toEqual(failure("INVALID_ARGUMENT")),
);

test("a disposed model finishes its tasks, and then refuses new ones", async () => {
  const other = await loadModel(TINY_MODEL);
  const running = transcribe(SAMPLE, { model: other });
  other.dispose();
  expect(await running).toEqual(await transcribe(SAMPLE, { model }));
  await expect(transcribe(SAMPLE, { model: other })).rejects.toEqual(failure("DISPOSED"));
});

test("a name is loaded once, and a process ends by itself, also after cancelling a stalled stream", async () => {
  const result = await script(`import { engineMemory, transcribe } from "ossicle";
    const model = ${JSON.stringify(TINY_MODEL)};
    await Promise.all([1, 2, 3].map(() => transcribe("samples/welcome.flac", { model })));
    const stalled = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
    const { code } = await transcribe(stalled, { model, signal: AbortSignal.timeout(50) }).catch((error) => error);
    console.log(code, String((await engineMemory()).liveBytes));`);
  expect(result).toEqual({ stdout: `CANCELLED ${bytesBefore}\n`, stderr: "", status: 0 });
});

test("a buffer may be reused as soon as the call has been made", async () => {
  const { samples } = await readAudio(SAMPLE);
  const expected = (await transcribe(SAMPLE, { model: TINY_MODEL })).text;
  for (const buffer of [wavOf([samples], 16_000), samples]) {
    const running = transcribe(buffer === samples ? { samples, sampleRate: 16_000 } : buffer, { model: TINY_MODEL });
    buffer.fill(0);
    expect((await running).text).toBe(expected);
  }
});

test.each([
  ["a request", (request) => request],
  ["its web stream", (request) => Readable.toWeb(request)],
])("when %s is not audio, the server can still answer", async (_, sourceOf) => {
  const { url } = await listen((request, response) =>
    transcribe(sourceOf(request), { model: TINY_MODEL }).catch(({ code }) =>
      setTimeout(() => response.writeHead(400).end(code), 50),
    ),
  );
  const response = await fetch(url, {
    method: "POST",
    body: Buffer.concat([Buffer.from("RIFF____WAVEfmt \x10\0\0\0"), Buffer.alloc(16), Buffer.alloc(3e6, "text ")]),
  });
  expect([response.status, await response.text()]).toEqual([400, "BAD_AUDIO"]);
});
