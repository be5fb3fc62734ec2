/** Who may use the server, what it refuses, and how it stops. */
import { readdirSync } from "node:fs";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { readAudio } from "ossicle/audio";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { ossicle } from "../support/command.ts";
import { SAMPLE, TINY_MODEL, temporaryFolder, wavOf } from "../support/files.ts";
import { repeatedTo } from "../support/mixes.ts";
import { encodedForm, fileOf, formOf, openRealtime, partialUpload, pcmOf, startServer } from "../support/server.ts";

const file = fileOf(SAMPLE);
const { samples } = await readAudio(SAMPLE);
const wavFile = (seconds) => new File([wavOf([repeatedTo(samples, seconds * 16_000)], 16_000)], "long.wav");

async function serve(options = [], settings = {}) {
  const server = await startServer(["--model", TINY_MODEL, ...options], settings);
  onTestFinished(() => server.stop());
  const post = (fields, init) =>
    fetch(`${server.url}/v1/audio/transcriptions`, { method: "POST", body: formOf(fields), ...init });
  const inProgress = (count) =>
    expect.poll(() => server.metric("ossicle_requests_in_progress"), { timeout: 20_000 }).toBe(count);
  return { ...server, post, inProgress };
}

const outcome = async (response) => [response.status, (await response.json()).error?.code];

test("another address than loopback needs a key, and that is said before a model is loaded", async () => {
  const { status, stderr } = await ossicle(["serve", "--host", "0.0.0.0", "--model", "absent"], {
    env: { OSSICLE_API_KEY: "" },
  });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/needs a key/)]);
});

test("with a key, every route but /health needs it, and a WebSocket too", async () => {
  const { url, client, post } = await serve([], { env: { OSSICLE_API_KEY: "secret" }, apiKey: "secret" });
  expect((await fetch(`${url}/health`)).status).toBe(200);
  for (const headers of [
    {},
    { authorization: "Bearer secre" },
    { authorization: "Bearer " },
    { authorization: "secret" },
  ]) {
    for (const path of ["/metrics", "/v1/models"])
      expect(await outcome(await fetch(url + path, { headers }))).toEqual([401, "invalid_api_key"]);
    expect(await outcome(await post({ file }, { headers }))).toEqual([401, "invalid_api_key"]);
  }
  expect((await client.audio.transcriptions.create({ file, model: "whisper-1" })).text).not.toBe("");
  await expect(openRealtime(client.withOptions({ apiKey: "wrong" })).next("created")).rejects.toThrow("401");

  const socket = new WebSocket(`${url}/v1/realtime`, ["openai-insecure-api-key.secret", "realtime"]);
  await new Promise((resolve, reject) => socket.once("message", resolve).once("error", reject));
  expect(socket.protocol).toBe("realtime");
});

test("a page of another origin is refused unless it is allowed, and so is another host's name", async () => {
  const { url, client, post } = await serve(["--allow-origin", "https://App.example/"]);
  for (const origin of ["https://evil.example", "null", "https://app.example.evil.example"]) {
    const response = await post({ file }, { headers: { origin } });
    expect(response.headers.get("access-control-allow-origin")).toBeNull();
    expect(await outcome(response)).toEqual([403, "origin_not_allowed"]);
  }
  const session = openRealtime(client, { origin: "https://evil.example" });
  await expect(session.next("created")).rejects.toThrow("403");

  const headers = { origin: "https://app.example", "access-control-request-headers": "authorization" };
  const preflight = await fetch(`${url}/v1/audio/transcriptions`, { method: "OPTIONS", headers });
  expect(preflight.headers.get("access-control-allow-headers")).toBe("authorization");
  for (const fields of [{ file }, { file, stream: "true" }, {}])
    expect((await post(fields, { headers })).headers.get("access-control-allow-origin")).toBe("https://app.example");
  const statusFor = (host) =>
    new Promise((resolve) =>
      get(`${url}/v1/models`, { headers: { host } }, (response) => resolve(response.resume().statusCode)),
    );
  expect(await Promise.all(["evil.example", "localhost:8000", "[::1]"].map(statusFor))).toEqual([403, 200, 200]);
});

test("uploads past the limits on size, duration and idle time are refused, and leave no file", async () => {
  const folder = temporaryFolder();
  const limits = ["--max-upload-mb", "1", "--max-seconds", "10", "--idle-seconds", "1"];
  const { url, post, inProgress } = await serve(limits, { env: { TMPDIR: folder } });
  const large = await encodedForm({ file: wavFile(40) });
  expect(await partialUpload(url, large, 0).answer).toMatch(/^HTTP\/1.1 413 .*file_too_large/s);
  const chunked = { headers: { "content-type": large.type }, body: new Blob([large.body]).stream(), duplex: "half" };
  expect(await outcome(await post({}, chunked))).toEqual([413, "file_too_large"]);
  for (const stream of ["false", "true"])
    expect(await outcome(await post({ file: wavFile(11), stream }))).toEqual([413, "audio_too_long"]);

  const stalled = partialUpload(url, await encodedForm({ file }), 50_000);
  await inProgress(1);
  expect(readdirSync(folder)).toEqual([]);
  expect(await stalled.answer).toMatch(/^HTTP\/1.1 408 .*upload_timeout/s);
  expect((await post({ file })).status).toBe(200);
});

test("a full queue answers 429, and a client that leaves frees its place and its work", async () => {
  const server = await serve(["--max-requests", "2"]);
  const { url, post, inProgress, metric } = server;
  const [leaving, cutOff] = [new AbortController(), partialUpload(url, await encodedForm({ file }), 50_000)];
  await post({ file: wavFile(3600), stream: "true" }, { signal: leaving.signal });
  await inProgress(2);
  const refused = await post({ file });
  expect([refused.headers.get("retry-after"), ...(await outcome(refused))]).toEqual(["1", 429, "queue_full"]);

  leaving.abort();
  cutOff.socket.destroy();
  await inProgress(0);
  expect(await metric('ossicle_requests_total{route="/v1/audio/transcriptions",status="499"}')).toBe(2);
  expect((await post({ file: wavFile(40) })).status).toBe(200);
  const before = await metric("process_cpu_seconds_total");
  await sleep(1000);
  expect((await metric("process_cpu_seconds_total")) - before).toBeLessThan(0.3);
  expect(await metric('ossicle_audio_seconds_total{task="transcribe"}')).toBe(40);
  expect(server.lines).toHaveLength(1);
});

test("a short clip overtakes a long file", async () => {
  const { post, metric } = await serve();
  const long = await post({ file: wavFile(3600), stream: "true" });
  expect((await post({ file })).status).toBe(200);
  expect(await metric('ossicle_audio_seconds_total{task="transcribe"}')).toBeLessThan(10);
  await long.body.cancel();
});

test("SIGTERM finishes an upload, a running request and a session's last words, and takes nothing new", async () => {
  const { url, client, post, inProgress, child, exited } = await serve();
  const form = await encodedForm({ file });
  const [uploading, session] = [partialUpload(url, form, 50_000), openRealtime(client)];
  await session.next("session.created");
  session.append(pcmOf((await readAudio(SAMPLE, { sampleRate: 24_000 })).samples.subarray(0, 72_000)));
  await session.next("speech_started");
  await inProgress(1);
  const running = await post({ file: wavFile(120), stream: "true" });

  child.kill("SIGTERM");
  expect(await session.closed).toBe(1001);
  expect(session.events.at(-2)).toMatchObject({
    type: expect.stringMatching(/completed$/),
    transcript: expect.stringMatching(/./),
  });
  expect(
    await fetch(`${url}/health`).then(
      ({ ok }) => ok,
      () => false,
    ),
  ).toBe(false);
  uploading.socket.write(form.body.subarray(50_000));
  expect(await uploading.answer).toMatch(/^HTTP\/1.1 200 /);
  expect(await running.text()).toMatch(/transcript\.text\.done.*\[DONE\]\n\n$/s);
  expect(await exited).toBe(0);
});
