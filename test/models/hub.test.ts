import { readdirSync, readFileSync, readlinkSync, rmSync, truncateSync } from "node:fs";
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
  vi.stubEnv("HF_ENDPOINT", (await listen((_, response) => response.writeHead(503).end())).url);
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

test.each([
  [
    "breaks off",
    (response, bytes) => response.write(bytes.subarray(0, 999), () => response.destroy()),
    /connection broke/,
  ],
  ["is corrupt", (response, bytes) => response.end(Buffer.from(bytes).fill(0, 20_000, 20_004)), /checksum/],
])("a download that %s leaves nothing behind", async (_, sendWeights, message) => {
  await useHub({ sendWeights });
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
