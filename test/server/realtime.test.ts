/** Realtime transcription sessions through OpenAI's clients, on a tiny model. */
import { once } from "node:events";
import fc from "fast-check";
import { OpenAIRealtimeWS as BetaClient } from "openai/beta/realtime/ws";
import { readAudio } from "ossicle/audio";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { PcmDecoder } from "../../dist/media/pcm.js";
import { SAMPLE, TINY_MODEL } from "../support/files.ts";
import { openRealtime, pcmOf, startServer } from "../support/server.ts";

const server = await startServer(["--model", TINY_MODEL, "--max-sessions", "2", "--max-seconds", "60"]);
afterAll(() => server.stop());
const speech = pcmOf((await readAudio(SAMPLE, { sampleRate: 24_000 })).samples.subarray(0, 4.2 * 24_000));
const pause = Buffer.alloc(2 * 2 * 24_000);
const update = (input, more) => ({
  type: "session.update",
  session: { type: "transcription", audio: { input }, ...more },
});
const [COMMIT, CLEAR] = ["commit", "clear"].map((name) => ({ type: `input_audio_buffer.${name}` }));

/** G.711's curve, to within a step. */
const muLawOf = (samples) =>
  Buffer.from(
    Uint8Array.from(
      samples,
      (x) => (x < 0 ? 127 : 255) - Math.round((127 * Math.log1p(255 * Math.abs(x))) / Math.log(256)),
    ),
  );

async function open(settings, { client, metric } = server) {
  const session = openRealtime(client, settings);
  onTestFinished(async () => {
    session.realtime.close();
    if (client === server.client)
      await expect.poll(() => metric("ossicle_live_sessions"), { timeout: 10_000 }).toBeLessThan(2);
  });
  await session.next("session.created");
  return { ...session, send: (event) => session.realtime.send(event) };
}

test("pauses end the turns, and each item's events come in order and agree", async () => {
  const { events, append, next, ofType } = await open();
  append(Buffer.concat([pause, speech, pause, speech, pause]));
  await expect.poll(() => ofType("speech_stopped").at(-1)?.audio_end_ms, { timeout: 30_000 }).toBeGreaterThan(11_000);
  await next("completed", ofType("speech_stopped").length);
  let previous = null;
  for (const { item_id, transcript } of ofType("completed")) {
    const own = events.filter((event) => (event.item_id ?? event.item?.id) === item_id);
    const steps = own.map(({ type }) => type.split(".").at(-1)).join(" ");
    expect(steps).toMatch(/^speech_started( delta)* speech_stopped committed added done completed$/);
    expect(own.map(({ delta = "" }) => delta).join("")).toBe(transcript);
    expect(own.at(-2).previous_item_id).toBe(previous);
    previous = item_id;
  }
  const starts = ofType("speech_started").map(({ audio_start_ms }) => audio_start_ms);
  expect(starts[0]).toBeGreaterThan(1300);
  expect(starts.some((start) => start > 7500 && start < 9000)).toBe(true);
});

test("without turn detection, only a commit ends an item, and cleared audio is in none", async () => {
  const { send, append, next, ofType, errors } = await open();
  send(
    update({ turn_detection: null, transcription: { model: "gpt-4o-transcribe", language: "en", prompt: "Hello" } }),
  );
  expect((await next("session.updated")).session.audio.input.turn_detection).toBeNull();
  append(Buffer.concat([speech, pause, speech]));
  send(COMMIT);
  append(speech);
  send(CLEAR);
  send({ ...COMMIT, event_id: "mine" });
  append(pause);
  send(COMMIT);
  await next("completed", 2);
  expect(ofType("completed").map(({ transcript }) => transcript !== "")).toEqual([true, false]);
  expect(ofType("speech_started")).toEqual([]);
  expect(errors.map(({ error }) => error)).toMatchObject([
    { code: "input_audio_buffer_commit_empty", event_id: "mine" },
  ]);
});

test("a clear keeps the turns that have ended, and an update that changes no setting cuts none", async () => {
  const { send, append, next, ofType } = await open();
  append(speech.subarray(0, 80_000));
  send(update({ transcription: { model: "gpt-realtime" } }, { include: [] }));
  append(Buffer.concat([speech.subarray(80_000), pause, speech.subarray(0, 96_000)]));
  send(CLEAR);
  await next("cleared");
  const ends = ofType("speech_stopped").map(({ audio_end_ms }) => audio_end_ms);
  expect(ends).toEqual([expect.toSatisfy((end) => end > 3500 && end < 4300)]);
});

test("a ping is answered while audio waits", async () => {
  const { realtime, append, ofType } = await open();
  append(Buffer.concat(new Array(9).fill(Buffer.concat([speech, pause]))), 48_000);
  realtime.socket.ping();
  await once(realtime.socket, "pong");
  expect(ofType("completed").length).toBeLessThan(3);
});

test("the beta client's session takes telephone audio", async () => {
  const { send, append, next } = await open({ Client: BetaClient });
  send({ type: "transcription_session.update", session: { input_audio_format: "g711_ulaw", turn_detection: null } });
  expect((await next("transcription_session.updated")).session.input_audio_format).toBe("g711_ulaw");
  append(muLawOf((await readAudio(SAMPLE, { sampleRate: 8000 })).samples));
  send(COMMIT);
  expect(await next("completed")).toMatchObject({ transcript: expect.stringMatching(/./), usage: { seconds: 8 } });
  await next("conversation.item.created");
});

test("PCM is decoded however its bytes are cut", () => {
  const bytes = Buffer.from(Int16Array.of(0, 16_384, -32_768, 1).buffer);
  const check = (cut) => {
    const decoder = new PcmDecoder("s16le");
    expect([bytes.subarray(0, cut), bytes.subarray(cut)].flatMap((piece) => [...decoder.push(piece)])).toEqual([
      0,
      0.5,
      -1,
      2 ** -15,
    ]);
  };
  for (let cut = 0; cut <= bytes.length; cut++) check(cut);
});

test("a bad event gets an error, and the session goes on as it was", async () => {
  const { realtime, send, append, next, ofType } = await open();
  const bad = [
    [update({ transcription: { model: "../model" } }), "model_not_found"],
    [update({ format: { type: "audio/mp3" } }), "invalid_value"],
    [update({ transcription: { language: "no such" } }), "invalid_value"],
    [{ type: "input_audio_buffer.append", audio: "not base64!" }, "invalid_value"],
    [{ type: "response.create" }, "invalid_value"],
  ];
  for (const [event] of bad) send(event);
  realtime.socket.send(speech);
  await next("error", bad.length + 1);
  expect(ofType("error").map(({ error }) => error.code)).toEqual([...bad.map(([, code]) => code), "invalid_json"]);

  const value = fc.jsonValue({ maxDepth: 2 });
  const input = fc.record({ format: value, transcription: value, turn_detection: value }, { requiredKeys: [] });
  const events = fc.oneof(
    value,
    input.map(update),
    fc.record({ type: fc.constant("input_audio_buffer.append"), audio: value }),
  );
  for (const event of fc.sample(events, 300)) realtime.socket.send(JSON.stringify(event));
  send(CLEAR);
  append(speech);
  send(COMMIT);
  await next("completed");
  expect(new Set(ofType("error").map(({ error }) => error.type))).toEqual(new Set(["invalid_request_error"]));
});

test("sessions are limited in number and in length", async () => {
  const [first] = [await open(), await open()];
  await expect(openRealtime(server.client).next("created")).rejects.toThrow("429");
  first.append(Buffer.alloc(61 * 48_000), 48_000);
  expect(await first.closed).toBe(1008);
  expect(first.events.at(-1).error.code).toBe("audio_too_long");
});

test("a session that goes idle gets its last words, and is closed", async () => {
  const own = await startServer(["--model", TINY_MODEL, "--idle-seconds", "1"]);
  onTestFinished(() => own.stop());
  const { append, closed, events } = await open({}, own);
  append(speech.subarray(0, 100_000));
  expect(await closed).toBe(1008);
  expect(events.slice(-2)).toMatchObject([
    { transcript: expect.stringMatching(/./) },
    { error: { code: "session_timeout" } },
  ]);
});
