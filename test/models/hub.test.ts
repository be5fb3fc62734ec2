import { readdirSync, readFileSync, readlinkSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadModel } from "ossicle";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { failure } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { SAMPLE, TINY_MODEL, temporaryFolder } from "../support/files.ts";
import { COMMIT, listen, sha256, startHub } from "../support/hub.ts";

const WEIGHTS = readFileSync(join(TINY_MODEL, "model.safetensors"));
const loadOnce = async (options, name = "test/tiny") => (await loadModel(name, options)).dispose();
let home;
const cached = (...path) => join(home, "hub", "models--test--tiny", ...path);
const leftovers = () =>
  readdirSync(cached(), { recursive: true }).filter((name) => /incomplete|safetensors|[0-9a-f]{64}/.test(name));

async function useHub(options) {
  const hub = await startHub(options);
  vi.stubEnv("HF_ENDPOINT", hub.url);
  return hub;
}

beforeEach(() => {
  home = temporaryFolder();
  vi.stubEnv("HF_HOME", home);
  for (const name of ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE"])
    vi.stubEnv(name, "");
});
afterEach(() => vi.unstubAllEnvs());

test("a download shows progress, lands in Python's layout, and is not repeated", async () => {
  const hub = await useHub();
  const progress = [];
  await loadOnce({ onProgress: (each) => progress.push(each) });
  expect(progress.at(-1)).toEqual({
    stage: "download",
    file: "model.safetensors",
    done: WEIGHTS.length,
    total: WEIGHTS.length,
  });
  expect(readFileSync(cached("refs", "main"), "utf8")).toBe(COMMIT);
  expect(readFileSync(cached("blobs", sha256(WEIGHTS))).equals(WEIGHTS)).toBe(true);
  expect(readlinkSync(cached("snapshots", COMMIT, "model.safetensors"))).toBe(`../../blobs/${sha256(WEIGHTS)}`);

  hub.requests.length = 0;
  await loadOnce();
  expect(hub.requests).toEqual([]);
});

test("HF_HUB_CACHE goes before HF_HOME", async () => {
  await useHub();
  vi.stubEnv("HF_HUB_CACHE", join(home, "elsewhere"));
  await loadOnce();
  expect(readdirSync(home)).toEqual(["elsewhere"]);
});

test("a cache that does not know which files are absent still works without a network", async () => {
  const hub = await useHub();
  await loadOnce();
  rmSync(cached(".no_exist"), { recursive: true });
  hub.close();
  await expect(loadOnce()).resolves.toBeUndefined();
});

test("a hub that fails is not taken to lack a file", async () => {
  await useHub();
  await loadOnce();
  rmSync(cached("snapshots", COMMIT, "tokenizer_config.json"));
  vi.stubEnv("HF_ENDPOINT", (await listen((_, response) => response.writeHead(503, { "retry-after": 0 }).end())).url);
  await expect(loadOnce()).rejects.toEqual(failure("NETWORK", /503/));
});

test("deleting the file that the message names repairs a damaged cache", async () => {
  await useHub();
  await loadOnce();
  truncateSync(cached("blobs", sha256(WEIGHTS)), 5000);
  const { message } = await loadOnce().catch((error) => error);
  rmSync(/Delete (.+) to download/.exec(message)[1]);
  await expect(loadOnce()).resolves.toBeUndefined();
});

test("HF_HUB_OFFLINE makes no request", async () => {
  const hub = await useHub();
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  await expect(loadOnce()).rejects.toEqual(failure("NETWORK", /HF_HUB_OFFLINE/));
  expect(hub.requests).toEqual([]);
});

test("HF_TOKEN opens a private model, and goes to the hub alone", async () => {
  const hub = await useHub({ token: "secret" });
  await expect(loadOnce()).rejects.toEqual(failure("MODEL_NOT_FOUND", /HF_TOKEN/));
  vi.stubEnv("HF_TOKEN", "secret");
  await loadOnce();
  expect(hub.requests.filter(({ host }) => host === "storage")).toEqual([
    { host: "storage", authorization: undefined },
  ]);
});

test("a token that was saved for Hugging Face does not go to a mirror", async () => {
  const hub = await useHub();
  writeFileSync(join(home, "token"), "secret");
  await loadOnce();
  expect(hub.requests.filter(({ authorization }) => authorization)).toEqual([]);
});

const breakingAfter = (count) => (response, bytes) =>
  bytes.length <= count ? response.end(bytes) : response.write(bytes.subarray(0, count), () => response.socket.end());

test("a connection that drops again and again is resumed where it stopped", async () => {
  const step = Math.ceil(WEIGHTS.length / 9);
  const hub = await useHub({ sendWeights: breakingAfter(step) });
  await loadOnce();
  expect(readFileSync(cached("blobs", sha256(WEIGHTS))).equals(WEIGHTS)).toBe(true);
  const starts = hub.requests.filter(({ range }) => range).map(({ range }) => Number(/\d+/.exec(range)[0]));
  expect(starts.length).toBeGreaterThanOrEqual(8);
  expect(starts.at(-1)).toBeGreaterThanOrEqual(WEIGHTS.length - step);
});

test("a server that knows no ranges sends it again, and nothing is doubled", async () => {
  let tries = 0;
  const sendWeights = (response, bytes) => breakingAfter(tries++ === 0 ? 9999 : Infinity)(response, bytes);
  await useHub({ knowsRanges: false, sendWeights });
  await loadOnce();
  expect([tries, readFileSync(cached("blobs", sha256(WEIGHTS))).equals(WEIGHTS)]).toEqual([2, true]);
});

test.each([429, 500, 503])("status %i is asked again, five times in all", async (status) => {
  const refuse = (response) => response.writeHead(status, { "retry-after": 0 }).end();
  const down = await useHub({ interfere: refuse });
  await expect(loadOnce()).rejects.toEqual(failure("NETWORK", new RegExp(`answered ${status}`)));
  expect(down.requests).toHaveLength(5);
  await useHub({ interfere: (response, count) => count % 3 === 1 && refuse(response) });
  await expect(loadOnce()).resolves.toBeUndefined();
});

test("a hub that hangs up once is asked again", async () => {
  await useHub({ interfere: (response, count) => count === 1 && response.destroy() });
  await expect(loadOnce()).resolves.toBeUndefined();
});

test("a hub that falls silent is asked again, from where it stopped", async () => {
  let sent = 0;
  const hub = await useHub({
    interfere: (_, count) => count === 1,
    sendWeights: (response, bytes) => (sent++ === 0 ? response.write(bytes.subarray(0, 999)) : response.end(bytes)),
  });
  vi.stubEnv("HF_HUB_DOWNLOAD_TIMEOUT", "0.5");
  await loadOnce();
  expect(hub.requests.map(({ range }) => range)).toContain("bytes=999-");
  expect(readFileSync(cached("blobs", sha256(WEIGHTS))).equals(WEIGHTS)).toBe(true);
});

test("the command says when it waits for the hub", async () => {
  await useHub({ interfere: (response, count) => count === 1 && response.writeHead(429, { "retry-after": 1 }).end() });
  const { status, stderr } = await ossicle(["transcribe", SAMPLE, "--model", "test/tiny"]);
  expect([status, stderr]).toEqual([
    0,
    expect.stringMatching(/^The hub has not sent config.json. Asking again in 1 s/),
  ]);
});

test.each([
  ["Retry-After in seconds", () => ({ "retry-after": 20 })],
  ["Retry-After as a date", () => ({ "retry-after": new Date(Date.now() + 20_500).toUTCString() })],
  ["RateLimit", () => ({ ratelimit: '"resolvers";r=0;t=20' })],
])("the wait is what %s asks for", async (_, headers) => {
  await useHub({ interfere: (response) => response.writeHead(429, headers()).end() });
  const [stop, waits] = [new AbortController(), []];
  const onProgress = ({ retrySeconds }) => waits.push(retrySeconds) && stop.abort();
  await expect(loadOnce({ signal: stop.signal, onProgress })).rejects.toEqual(failure("CANCELLED"));
  expect(waits).toEqual([expect.closeTo(20, -1)]);
});

test("cancelling ends the wait that a hub has asked for", async () => {
  await useHub({ interfere: (response) => response.writeHead(429, { "retry-after": 3600 }).end() });
  await expect(loadOnce({ signal: AbortSignal.timeout(300) })).rejects.toEqual(failure("CANCELLED"));
});

test("two processes fetch one model at once", async () => {
  const waiting = [];
  await useHub({
    sendWeights(response, bytes) {
      response.write(bytes.subarray(0, 999));
      if (waiting.push(response) === 2) for (const each of waiting) each.end(bytes.subarray(999));
    },
  });
  const run = (model) => ossicle(["transcribe", SAMPLE, "--quiet", "--model", model]);
  const results = await Promise.all(["test/tiny", "test/tiny", TINY_MODEL].map(run));
  expect(results).toEqual(new Array(3).fill({ status: 0, stdout: results[2].stdout, stderr: "" }));
  expect(leftovers().filter((name) => name.includes("incomplete"))).toEqual([]);
});

test.each([
  ["never gets further", breakingAfter(999), /connection broke/],
  ["is corrupt", (response, bytes) => response.end(Buffer.from(bytes).fill(0, 20_000, 20_004)), /checksum/],
])("a download that %s leaves nothing behind", async (_, sendWeights, message) => {
  await useHub({ sendWeights, knowsRanges: false });
  await expect(loadOnce()).rejects.toEqual(failure("NETWORK", message));
  expect(leftovers()).toEqual([]);
});

test("Ctrl-C during a download leaves nothing behind", async () => {
  let child;
  await useHub({
    sendWeights: (response, bytes) => response.write(bytes.subarray(0, 999), () => child.kill("SIGINT")),
  });
  const whileRunning = (started) => {
    child = started;
  };
  const { status } = await ossicle(["transcribe", SAMPLE, "--model", "test/tiny"], { whileRunning });
  expect([status, leftovers()]).toEqual([130, []]);
});

test.each([
  ["a wrong name", "test/tinny", false, /^ossicle: .*"test\/tinny".*Check the name.*\n$/],
  ["a name that is none", "../up/there", false, /^ossicle: .*neither a folder nor a hub name.*\n$/],
  ["no network", "test/tiny", true, /^ossicle: Cannot download test\/tiny: .*cannot be reached.*\n$/],
])("%s gives one clear line", async (_, model, isDown, line) => {
  const hub = await useHub();
  if (isDown) hub.close();
  expect(await ossicle(["transcribe", SAMPLE, "--model", model])).toEqual({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(line),
  });
});
