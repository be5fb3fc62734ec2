/** Each ends with one clear line, and damages no file. */
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, statSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readAudio } from "ossicle/audio";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { oneLine } from "../support/check.ts";
import { node, ossicle, script } from "../support/command.ts";
import { projectPath, SAMPLE, TINY_MODEL, temporaryFolder, wavOf } from "../support/files.ts";
import { repeatedTo } from "../support/mixes.ts";

const { samples } = await readAudio(SAMPLE);
const MAIN = projectPath("dist/cli/main.js");
const TRANSCRIBE = ["transcribe", "--model", TINY_MODEL];

let cwd;
const inShell = (before, after) =>
  spawnSync("sh", ["-c", `${before} "$@" ${after}`, "sh", process.execPath, MAIN, ...TRANSCRIBE], {
    cwd,
    encoding: "utf8",
  });

beforeEach(() => {
  cwd = temporaryFolder();
  writeFileSync(join(cwd, "a.wav"), wavOf([samples], 16_000));
  writeFileSync(join(cwd, "a.json"), "precious");
});

function expectNoDamage() {
  expect(readdirSync(cwd).sort()).toEqual(["a.json", "a.wav"]);
  expect(readFileSync(join(cwd, "a.json"), "utf8")).toBe("precious");
}

test("a disk that takes no more", () => {
  expect(inShell("ulimit -f 0;", "a.wav --output a.json --overwrite")).toMatchObject({
    status: 1,
    stderr: oneLine("Cannot write .*a.json"),
  });
  expectNoDamage();
});

test.runIf(process.platform === "linux")("a full disk stops a folder run at the first file", () => {
  expect(inShell("", "a.wav --quiet > /dev/full")).toMatchObject({ status: 1, stderr: oneLine("no space left") });
  const linked = "cp a.wav b.wav; mkdir out; ln -s /dev/full out/a.txt;";
  expect(inShell(linked, "a.wav b.wav --output out")).toMatchObject({ status: 1, stderr: oneLine("no space left") });
  expect(readdirSync(join(cwd, "out"))).toEqual(["a.txt"]);
});

test("a closed pipe for the result is no failure, and one for the notes loses no work", async () => {
  const closing = (stream) => ({ cwd, whileRunning: (child) => child[stream].destroy() });
  expect(await ossicle([...TRANSCRIBE, "a.wav", "--quiet"], closing("stdout"))).toMatchObject({
    status: 0,
    stderr: "",
  });
  const { status } = await ossicle([...TRANSCRIBE, ".", "--format", "json,txt", "--output", "."], closing("stderr"));
  expect([status, readdirSync(cwd).sort()]).toEqual([0, ["a.json", "a.txt", "a.wav"]]);
});

test("a full heap", async () => {
  const options = ["--wasm-max-mem-pages=64", MAIN, ...TRANSCRIBE, "-", "--output", "a.json", "--overwrite"];
  const input = wavOf([repeatedTo(samples, 30 * 16_000)], 16_000);
  expect(await node(options, { cwd, input })).toMatchObject({ status: 1, stderr: oneLine("has no room") });
  expectNoDamage();
});

test("an engine that stops fails its task, and the next task starts another", async () => {
  const { stdout, status } = await script(`import { transcribe } from "ossicle";
    const run = (onProgress) => transcribe(${JSON.stringify(SAMPLE)}, { model: ${JSON.stringify(TINY_MODEL)}, onProgress });
    let engine;
    process.on("worker", (worker) => { engine = worker; });
    const { text } = await run();
    const stalled = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
    const failing = transcribe(stalled).catch(({ code, message }) => console.log(code, message));
    setTimeout(() => engine.terminate(), 100);
    await failing;
    console.log((await run()).text === text);`);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^INTERNAL The engine stopped.*\ntrue\n$/)]);
});

test.each([
  ["SIGINT", 130],
  ["SIGKILL", null],
])("a folder run that %s stops goes on where it was", async (signal, status) => {
  for (const folder of ["in", "out"]) mkdirSync(join(cwd, folder));
  const names = Array.from({ length: 30 }, (_, index) => `${index}`);
  for (const name of names) writeFileSync(join(cwd, `in/${name}.wav`), wavOf([samples], 16_000));
  const results = () => readdirSync(join(cwd, "out")).filter((name) => name.endsWith(".json"));
  const inodes = (files) => files.map((name) => statSync(join(cwd, "out", name)).ino);
  const options = [...TRANSCRIBE, "in", "--output", "out", "--format", "json", "--quiet"];
  function whileRunning(child) {
    const watcher = watch(join(cwd, "out"), () => {
      if (results().length === 0) return;
      watcher.close();
      child.kill(signal);
    });
    onTestFinished(() => watcher.close());
  }

  expect(await ossicle(options, { cwd, whileRunning })).toMatchObject({ status, stderr: "" });
  const done = results();
  const before = inodes(done);
  expect(done.length).toBeLessThan(names.length);
  expect(await ossicle(options, { cwd })).toMatchObject({ status: 0 });
  expect(inodes(done)).toEqual(before);
  const contents = results().map((name) => readFileSync(join(cwd, "out", name), "utf8"));
  expect(contents).toEqual(names.map(() => contents[0]));
});
