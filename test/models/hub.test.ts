import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { request as forward } from "node:http";
import { join } from "node:path";
import { loadModel } from "ossicle";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { failure } from "../support/check.ts";
import { node, ossicle } from "../support/command.ts";
import { alteredModel, fixture, projectPath, SAMPLE, TINY_MODEL, temporaryFolder } from "../support/files.ts";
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
  for (const name of [
    "HF_HUB_CACHE",
    "HUGGINGFACE_HUB_CACHE",
    "HF_TOKEN",
    "HF_TOKEN_PATH",
    "HF_HUB_OFFLINE",
    "NO_PROXY",
    "no_proxy",
  ])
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

test("a mirror that confirms no absence is not asked again for settings that the processor's file holds", async () => {
  const [original, own] = [fixture("parakeet-tdt"), "preprocessor_config.json"];
  const folder = alteredModel({ [own]: undefined }, original);
  writeFileSync(join(folder, "processor_config.json"), `{ "feature_extractor": ${readFileSync(join(original, own))} }`);
  const hub = await useHub({ models: { "test/tiny": folder } });
  await loadOnce();
  rmSync(cached(".no_exist"), { recursive: true });
  hub.requests.length = 0;
  await loadOnce();
  expect(hub.requests).toEqual([]);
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

test.each(["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])("%s makes no request", async (variable) => {
  const hub = await useHub();
  vi.stubEnv(variable, "1");
  await expect(loadOnce()).rejects.toEqual(failure("NETWORK", /HF_HUB_OFFLINE/));
  expect(hub.requests).toEqual([]);
});

test.each(["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"])(
  "%s opens a private model, and goes to the hub alone",
  async (name) => {
    const hub = await useHub({ token: "secret" });
    await expect(loadOnce()).rejects.toEqual(failure("MODEL_NOT_FOUND", /HF_TOKEN/));
    vi.stubEnv(name, "secret");
    await loadOnce();
    expect(hub.requests.filter(({ host }) => host === "storage")).toEqual([
      { host: "storage", authorization: undefined },
    ]);
  },
);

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

/** Runs the command, and sends it `signal` once the weights have begun to come. */
async function stoppedMidDownload(signal) {
  let child;
  await useHub({ sendWeights: (response, bytes) => response.write(bytes.subarray(0, 999), () => child.kill(signal)) });
  const whileRunning = (started) => {
    child = started;
  };
  return ossicle(["transcribe", SAMPLE, "--model", "test/tiny"], { whileRunning });
}

test("Ctrl-C during a download leaves nothing behind", async () => {
  const { status } = await stoppedMidDownload("SIGINT");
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

test("a token that has expired does not close a public model", async () => {
  await useHub({ interfere: (response, _, { headers }) => headers.authorization && response.writeHead(401).end() });
  vi.stubEnv("HF_TOKEN", "expired");
  await expect(loadOnce()).resolves.toBeUndefined();
});

test("a revision has a ref of its own, and a hub address is a name", async () => {
  await useHub({ revision: "refs%2Fpr%2F1" });
  await expect(loadOnce()).rejects.toEqual(failure("MODEL_NOT_FOUND"));
  await loadOnce({}, "test/tiny@refs/pr/1");
  expect(readFileSync(cached("refs/refs/pr/1"), "utf8")).toBe(COMMIT);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  for (const name of [`test/tiny@${COMMIT}`, "https://huggingface.co/test/tiny/tree/refs%2Fpr%2F1"])
    await loadOnce({}, name);
  await expect(loadOnce({}, "test/tiny@../../x")).rejects.toEqual(failure("MODEL_NOT_FOUND", /neither a folder/));
});

test("a 404 that is not the hub's own is asked again, and never remembered", async () => {
  let refusals = 1;
  const interfere = (response, _, { url }) =>
    url.endsWith("tokenizer_config.json") && refusals-- > 0 && response.writeHead(404).end();
  await useHub({ interfere });
  const path = cached("snapshots", COMMIT, "tokenizer_config.json");
  await loadOnce();
  rmSync(path);
  refusals = 2;
  await loadOnce();
  expect(existsSync(path)).toBe(false);
  await loadOnce();
  expect(existsSync(path)).toBe(true);
});

test.each(["processor_config.json", "tokenizer_config.json"])(
  "offline, a cache that has lost %s is an error",
  async (name) => {
    await useHub();
    await loadOnce();
    rmSync(cached("snapshots", COMMIT, name));
    vi.stubEnv("HF_HUB_OFFLINE", "1");
    await expect(loadOnce()).rejects.toEqual(failure("NETWORK", new RegExp(`lacks ${name}`)));
  },
);

test("a proxy is used, unless NO_PROXY names the hub", async () => {
  const [hub, passed] = [await useHub(), []];
  const proxy = await listen((request, response) => {
    passed.push(request.url);
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(forward(request.url, { method: request.method, headers: request.headers }, relay));
  });
  proxy.server.on(
    "connect",
    ({ url }, socket) => passed.push(`CONNECT ${url}`) && socket.end("HTTP/1.1 403 No\r\n\r\n"),
  );
  vi.stubEnv("HTTP_PROXY", proxy.url);
  await loadOnce();
  expect(passed.splice(0)).toHaveLength(hub.requests.length);

  rmSync(cached(), { recursive: true });
  vi.stubEnv("NO_PROXY", "127.0.0.1");
  await loadOnce();
  expect(passed).toEqual([]);

  rmSync(cached(), { recursive: true });
  for (const [name, value] of Object.entries({
    NO_PROXY: "",
    HTTPS_PROXY: proxy.url.replace("http://", "me:secret@"),
    HF_ENDPOINT: hub.url.replace("http", "https"),
  }))
    vi.stubEnv(name, value);
  await expect(loadOnce()).rejects.toEqual(failure("NETWORK", /^(?!.*secret)/));
  expect(passed).toEqual([hub.url.replace("http://", "CONNECT ")]);
});

test("what a killed download left is removed by the next", async () => {
  await stoppedMidDownload("SIGKILL");
  const partial = () => leftovers().filter((name) => name.includes("incomplete"));
  expect(partial()).toHaveLength(1);
  await useHub();
  await loadOnce();
  expect(partial()).toEqual([]);
});

test("a model that the heap cannot hold is refused from its header, with a precision that fits", async () => {
  const size = 4 * 3e9;
  const header = Buffer.from(
    JSON.stringify({ weight: { dtype: "F32", shape: [60_000, 50_000], data_offsets: [0, size] } }),
  );
  const start = Buffer.concat([
    new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer),
    header,
    Buffer.alloc(9999, 61),
  ]);
  const headers = { "x-repo-commit": COMMIT, etag: "large", "content-length": 8 + header.length + size };
  await useHub({
    interfere: (response, _, { url, method }) =>
      url.endsWith(".safetensors") &&
      response.writeHead(200, headers)[method === "HEAD" ? "end" : "write"](start) !== null,
  });
  await expect(loadOnce()).rejects.toEqual(failure("OUT_OF_MEMORY", /6000 MB in auto.*--precision int8.*3000 MB/));
  expect(leftovers()).toEqual([]);
});

test("a disk that has no links, and at first refuses each rename", async () => {
  await useHub();
  const preload = join(home, "windows.cjs");
  writeFileSync(
    preload,
    `const fs = require("node:fs/promises"), { rename } = fs, seen = new Set();
    const refuse = async () => { throw Object.assign(new Error("not permitted"), { code: "EPERM" }); };
    Object.assign(fs, { symlink: refuse, link: refuse, rename: (from, to) => (seen.has(from) ? rename(from, to) : seen.add(from) && refuse()) });`,
  );
  const options = [projectPath("dist/cli/main.js"), "transcribe", SAMPLE, "--quiet", "--model", "test/tiny"];
  expect(await node(options, { env: { NODE_OPTIONS: `--require ${preload}` } })).toMatchObject({
    status: 0,
    stderr: "",
  });
  expect(readdirSync(cached("blobs"))).toEqual([]);
  expect(readFileSync(cached("snapshots", COMMIT, "model.safetensors")).equals(WEIGHTS)).toBe(true);
});
