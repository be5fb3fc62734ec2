/** Runs over many files leave nothing out in silence, and one odd file stops nothing. */
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, win32 } from "node:path";
import { readAudio } from "ossicle/audio";
import { beforeEach, expect, test } from "vitest";
import { commonAncestor, relativeStem } from "../../dist/cli/inputs.js";
import { node, ossicle } from "../support/command.ts";
import { fixture, projectPath, SAMPLE, TINY_MODEL, temporaryFolder, wavOf } from "../support/files.ts";

const WAV = wavOf([(await readAudio(SAMPLE)).samples.subarray(0, 16_000)], 16_000);
const TRANSCRIBE = ["transcribe", "--model", TINY_MODEL, "--quiet"];

let cwd;
const put = (...names) =>
  names.map((name) => writeFileSync(Buffer.concat([Buffer.from(`${cwd}/in/`), Buffer.from(name, "latin1")]), WAV));
const run = (...options) => ossicle([...TRANSCRIBE, ...options], { cwd });
const outputs = () => readdirSync(join(cwd, "out"), "latin1").sort();

beforeEach(() => {
  cwd = temporaryFolder();
  mkdirSync(join(cwd, "in"));
});

test("what is left out or skipped is told of, also in a quiet run", async () => {
  put("talk.mp3", "talk.webm", "memo.qta", "old.dss", "cover.jpg");
  const { status, stderr } = await run("in", "--output", "out");
  expect([status, outputs()]).toEqual([0, ["memo.txt", "talk.txt"]]);
  expect(stderr).toMatch(/^Left out 2 files .*: in.old.dss, in.talk.webm\. .*\n$/);
  expect((await run("in", "--output", "out")).stderr).toMatch(/\nSkipped what exists, 2 files/);
});

test("two recordings of one name and a link that loops fail by themselves", async () => {
  put("take.mp3", "take.wav", "good.wav");
  symlinkSync("loop", join(cwd, "in/loop"));
  const { status, stderr } = await run("in", "--output", "out");
  expect([status, outputs()]).toEqual([1, ["good.txt"]]);
  expect(stderr.split("\n")).toEqual(
    [/in.loop/, /take.mp3 is left out/, /take.wav is left out/, /^$/].map((line) => expect.stringMatching(line)),
  );
});

test.runIf(process.platform === "linux")(
  "names in Latin-1 are read, and no name reaches the terminal raw",
  async () => {
    put("caf\xe9.wav", "caf\xe8.wav", "a\x1b[2Jb\nc.wav");
    expect((await run("in", "--output", "out")).status).toBe(0);
    expect(outputs()).toEqual(["a\x1b[2Jb\nc.txt", "caf\xe8.txt", "caf\xe9.txt"]);
    const expected = [String.raw`in/a\x1b[2Jb\nc.wav`, String.raw`in/caf\xe8.wav`, String.raw`in/caf\xe9.wav`];
    const namesIn = ({ stdout }) =>
      stdout
        .trim()
        .split("\n")
        .map((line) => line.split("\t")[0]);
    expect(namesIn(await run("in"))).toEqual(expected);
    const command = [process.execPath, projectPath("dist/cli/main.js"), ...TRANSCRIBE];
    expect(namesIn(spawnSync("sh", ["-c", '"$@" in/*', "sh", ...command], { cwd, encoding: "utf8" }))).toEqual(
      expected,
    );
    expect((await run("gone\x1b[2J\n.wav")).stderr).toMatch(/^ossicle: [ -~]*\n$/);
  },
);

test("an option that the model refuses is one usage error", async () => {
  put("a.wav", "b.wav");
  expect(await run("in", "--model", fixture("whisper"), "--beam", "50")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: .*from 1 to 32.*\n$/),
  });
});

test("inputs on two drives go below their drives' names", () => {
  const inputs = ["C:\\talks\\a.wav", "D:\\talks\\b.wav", "\\\\nas\\share\\c.wav"];
  const root = commonAncestor(inputs.map(win32.dirname), win32);
  expect(inputs.map((input) => relativeStem(root, input, win32))).toEqual([
    "C\\talks\\a",
    "D\\talks\\b",
    "nas\\share\\c",
  ]);
});

test("inodes that differ only past 53 bits are different files", async () => {
  put("a.wav", "a.txt");
  writeFileSync(
    join(cwd, "inodes.cjs"),
    `const fs = require("node:fs/promises"), { stat } = fs;
    fs.stat = async (path, options) => {
      const [stats, ino] = [await stat(path, options), 2n ** 62n + BigInt(String(path).endsWith(".txt"))];
      return Object.assign(stats, { ino: options?.bigint ? ino : Number(ino) });
    };`,
  );
  const options = [
    "--require",
    "./inodes.cjs",
    projectPath("dist/cli/main.js"),
    ...TRANSCRIBE,
    "in/a.wav",
    "--output",
    "in/a.txt",
    "--overwrite",
  ];
  expect(await node(options, { cwd })).toMatchObject({ status: 0, stderr: "" });
});
