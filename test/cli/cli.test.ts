import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readAudio } from "ossicle/audio";
import { beforeEach, expect, test, vi } from "vitest";
import { ProgressBar } from "../../dist/cli/progress-bar.js";
import { oneLine } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import {
  alteredModel,
  fixture,
  projectPath,
  readJson,
  SAMPLE,
  TINY_MODEL,
  temporaryFolder,
  wavOf,
} from "../support/files.ts";

const WAV = wavOf([(await readAudio(SAMPLE)).samples.subarray(0, 48_000)], 16_000);
const TEXT = readJson(fixture("wav2vec2-group/text.json"));

let cwd;
const put = (name, content) => writeFileSync(join(cwd, name), content);
const read = (name) => readFileSync(join(cwd, name), "utf8");
const run = (line, settings) => {
  const [command, ...rest] = line.split(" ");
  return ossicle([command, "--model", TINY_MODEL, ...rest], { cwd, ...settings });
};

beforeEach(() => {
  cwd = temporaryFolder();
  put("a.wav", WAV);
});

test("a file or standard input is transcribed to standard output", async () => {
  // The tiny model's weights are random, so it is unsure of all that it writes.
  const stderr = `a.wav: 1 warning.\n  0:00 to 0:03  These words are probably wrong: "${TEXT}".\n`;
  expect(await run("transcribe a.wav")).toEqual({ status: 0, stdout: `${TEXT}\n`, stderr });
  expect(await run("transcribe a.wav --quiet")).toEqual({ status: 0, stdout: `${TEXT}\n`, stderr: "" });
  const { stdout } = await run("transcribe - --format json --threads 1", { input: WAV });
  expect(JSON.parse(stdout)).toMatchObject({ text: TEXT, duration: 3, warnings: [{ code: "LOW_SCORE" }] });
});

test("an output's extension implies its format, and it is replaced only with --overwrite", async () => {
  put("a.json", "precious");
  expect(await run("transcribe a.wav --output a.json")).toEqual({
    status: 1,
    stdout: "",
    stderr: oneLine("--overwrite"),
  });
  expect(read("a.json")).toBe("precious");
  await run("transcribe a.wav --output a.json --overwrite");
  expect(JSON.parse(read("a.json")).text).toBe(TEXT);
});

test("an input is never replaced, under any name", async () => {
  symlinkSync("a.wav", join(cwd, "link.txt"));
  expect(await run("transcribe a.wav --output link.txt --overwrite")).toMatchObject({
    status: 1,
    stderr: oneLine("is an input"),
  });
  const fromInput = `"${process.execPath}" "${projectPath("dist/cli/main.js")}" transcribe - --output a.wav --format txt --overwrite < a.wav`;
  expect(spawnSync(fromInput, { cwd, shell: true, encoding: "utf8" }).stderr).toEqual(oneLine("is an input"));
  expect(readFileSync(join(cwd, "a.wav")).equals(WAV)).toBe(true);
});

test("a folder is mirrored, past a bad file, and what exists is skipped", async () => {
  mkdirSync(join(cwd, "in/deep"), { recursive: true });
  put("in/bad.wav", "");
  put("in/deep/c.v2.wav", WAV);
  const first = await run("transcribe in --quiet --output out --format txt,json");
  expect(first).toEqual({ status: 1, stdout: "", stderr: oneLine("bad.wav: it is empty") });
  expect(readdirSync(join(cwd, "out"), { recursive: true }).sort()).toEqual([
    "deep",
    "deep/c.v2.json",
    "deep/c.v2.txt",
  ]);
  expect(read("out/deep/c.v2.txt")).toBe(`${TEXT}\n`);
  expect(await run("transcribe in/deep --output out/deep")).toMatchObject({
    status: 0,
    stderr: "Skipped what exists, 1 file: out/deep/c.v2.txt. Pass --overwrite to write it again.\n",
  });
});

test.each([0, 1])("shards counted from %i share a folder evenly, and leave nothing out", async (first) => {
  mkdirSync(join(cwd, "in"));
  const names = ["a", "b", "c", "d", "e"].map((name) => `in/${name}.wav`);
  for (const name of names) put(name, WAV);
  const runs = await Promise.all([0, 1, 2].map((part) => run(`transcribe in --shard ${first + part}/3`)));
  const parts = runs.map(({ stdout }) => stdout.match(/^\S+/gm));
  expect(parts.flat().sort()).toEqual(names);
  expect(parts.map(({ length }) => length).sort()).toEqual([1, 2, 2]);
});

test("a shard with nothing to do succeeds, and a dataset's texts stay with their clips", async () => {
  expect(await run("transcribe a.wav --shard 2/2")).toEqual({
    status: 0,
    stdout: "",
    stderr: "No recording falls to this shard.\n",
  });
  put("b.wav", WAV);
  put("metadata.csv", "file_name,text\nb.wav,SEA\na.wav,TIN");
  const { stdout } = await run("align . --shard 1/2 --quiet");
  expect(JSON.parse(stdout)).toMatchObject({ file: expect.stringMatching(/a\.wav$/), text: "TIN" });
});

test("names may have spaces, accents and a leading dash", async () => {
  const names = ["-take 1.wav", "--été.wav"];
  for (const name of names) put(name, WAV);
  const { status } = await ossicle(["transcribe", ...names, "--model", TINY_MODEL, "--output", "out"], { cwd });
  expect([status, read("out/-take 1.txt"), read("out/--été.txt")]).toEqual([0, `${TEXT}\n`, `${TEXT}\n`]);
});

test("in a folder, a video gives way to a recording of its name", async () => {
  for (const name of ["a.mp4", "b.MTS"]) put(name, WAV);
  expect((await run("transcribe .")).stdout).toBe(`a.wav\t${TEXT}\nb.MTS\t${TEXT}\n`);
});

test("linked folders are followed, once", async () => {
  mkdirSync(join(cwd, "in"));
  symlinkSync("..", join(cwd, "in/up"));
  expect((await run("transcribe in")).stdout).toBe(`in/up/a.wav\t${TEXT}\n`);
});

test("several results on standard output are labelled", async () => {
  put("b.wav", WAV);
  expect((await run("transcribe a.wav b.wav")).stdout).toBe(`a.wav\t${TEXT}\nb.wav\t${TEXT}\n`);
});

test.each([
  ["a missing file", () => "gone.wav", "gone.wav: no such file"],
  ["a file that is not audio", () => put("notes.wav", "Some notes.") ?? "notes.wav", "notes.wav: it is not WAV"],
  [
    "a damaged checkpoint",
    () => `a.wav --model ${alteredModel({ "model.safetensors": (file) => file.subarray(0, 9999) })}`,
    "damaged",
  ],
])("%s gives one clear line and status 1", async (_, prepare, pattern) => {
  expect(await run(`transcribe ${prepare()}`)).toEqual({ status: 1, stdout: "", stderr: oneLine(pattern) });
});

test.each([
  "transcribe",
  "transcribe a.wav --format doc",
  "transcribe a.wav --format txt,json",
  "transcribe a.wav --format json --output a.txt",
  "transcribe a.wav --threads 0",
  "transcribe a.wav --shard 4/3",
  "transcribe a.wav --shard 0/0",
  "translate a.wav",
])("%j is wrong usage", async (line) => {
  expect(await run(line)).toEqual({ status: 2, stdout: "", stderr: expect.stringMatching(/^error: /) });
});

test("evaluate prints its rates, and protects the transcripts", async () => {
  put("a.txt", `${TEXT} MORE`);
  const words = TEXT.split(" ").length + 1;
  expect((await run("evaluate .")).stdout).toContain(`Word error rate: ${(100 / words).toFixed(2)}% (1 of ${words})`);
  expect(JSON.parse((await run("evaluate . --format json")).stdout)).toMatchObject({
    wer: 1 / words,
    words,
    files: [{ file: "a.wav" }],
  });
  expect(await run("evaluate . --output a.txt --overwrite")).toMatchObject({
    status: 1,
    stderr: oneLine("is an input"),
  });
});

test("info says which kernels run, and where models go", async () => {
  const { stdout, status } = await ossicle(["info"], { env: { OSSICLE_NATIVE: "0", HF_HUB_CACHE: cwd } });
  expect(status).toBe(0);
  expect(stdout).toMatch(/Kernels: WebAssembly SIMD \(OSSICLE_NATIVE=0\)\nThreads: \d+\nGPU: .+\n/);
  expect(stdout).toContain(`Model cache: ${cwd}`);
});

test("on a terminal, the bar shows the time remaining and never wraps", () => {
  const written = [];
  const bar = new ProgressBar(false, {
    isTTY: true,
    columns: 70,
    write: (text) => written.push(text.replace("\r\x1b[2K", "")),
  });
  const now = vi.spyOn(performance, "now").mockReturnValue(0);
  bar.subject = "a/very/long/path/to/the/lecture.flac";
  bar.update({ stage: "transcribe", done: 0, total: 3600 });
  now.mockReturnValue(30_000);
  bar.update({ stage: "transcribe", done: 900, total: 3600 });
  now.mockRestore();
  expect(written.at(-1)).toBe(`…he/lecture.flac ${"█".repeat(6)}${"░".repeat(18)} 15:00 of 1:00:00, 1:30 left`);
});

test("a value of OSSICLE_NATIVE that means nothing is named", async () => {
  const { stderr, status } = await ossicle(["transcribe", SAMPLE, "--model", TINY_MODEL], {
    env: { OSSICLE_NATIVE: "wasm" },
  });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^ossicle: The variable OSSICLE_NATIVE must be/)]);
});

test("--profile prints each operation's share, and leaves the result as it is", async () => {
  const options = ["transcribe", SAMPLE, "--model", TINY_MODEL];
  const [plain, { stdout, stderr }] = [await ossicle(options), await ossicle([...options, "--profile"])];
  expect(stdout).toBe(plain.stdout);
  expect(stderr).toMatch(/^Operation +Calls +ms +Share +GFLOP\/s +GB\/s$/m);
  expect(stderr).toMatch(/^attention of width \d+ +2 +[\d.]+ +[\d.]+% +[\d.]+ +[\d.]+$/m);
  const shares = [...stderr.matchAll(/([\d.]+)%/g)].map(([, share]) => Number(share));
  expect(Math.abs(shares.reduce((a, b) => a + b) - 100)).toBeLessThan(1.2);
});

test.each([["--precision", "int8"], ["--profile"]])("%s with the GPU is wrong usage", async (...flags) => {
  const { stderr, status } = await ossicle(["transcribe", SAMPLE, "--device", "gpu", ...flags]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("is for the CPU")]);
});

test.each(["0x2", "1e1", "2.0"])("a whole number is digits alone, so %s is a usage error", async (value) => {
  const { status, stderr } = await ossicle(["transcribe", "absent.wav", "--threads", value]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("Expected a whole number")]);
});
