import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { readAudio } from "ossicle/audio";
import { expect, test } from "vitest";
import { captionWriter } from "../../dist/cli/captions.js";
import { isEncodedAudio, SNIFF_BYTES } from "../../dist/media/containers/sniff.js";
import { oneLine } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { projectPath, SAMPLE, TINY_MODEL, temporaryFolder, wavOf } from "../support/files.ts";
import { pcmOf, startProgram } from "../support/server.ts";

const { samples } = await readAudio(SAMPLE, { sampleRate: 8000 });
const LISTEN = ["listen", "--model", TINY_MODEL];
const eventsOf = (lines) => lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));

test.each([
  ["16-bit samples", pcmOf(samples), ["--rate", "8000"]],
  ["floats", Buffer.from(samples.buffer), ["--rate", "8000", "--sample-format", "f32le"]],
  ["a stereo WAV, whose header gives the rate", wavOf([samples, samples], 8000), []],
  ["FLAC", readFileSync(SAMPLE), []],
])("%s on standard input give an event a line", async (_, input, options) => {
  const { status, stdout } = await ossicle([...LISTEN, "--format", "json", ...options], { input });
  const last = eventsOf(stdout.split("\n")).findLast(({ segment }) => segment.text !== "");
  expect([status, last.type]).toEqual([0, "final"]);
  expect(last.segment.end).toSatisfy((end) => end > 7 && end < 8);
});

test("raw samples of any level are not taken for encoded audio", () => {
  for (const gain of [1, 0.01, 0.001, 0]) {
    const quiet = samples.map((sample) => gain * sample);
    for (const bytes of [pcmOf(quiet), Buffer.from(quiet.buffer)])
      for (let start = 0; start < bytes.length; start += SNIFF_BYTES)
        expect(isEncodedAudio(bytes.subarray(start, start + SNIFF_BYTES))).toBe(false);
  }
});

test("empty input is an error", async () => {
  expect(await ossicle(LISTEN, { input: "" })).toMatchObject({ status: 1, stderr: oneLine("it is empty") });
});

test.skipIf(process.platform !== "linux")(
  "the microphone comes through ffmpeg, and Ctrl-C keeps the last words",
  async () => {
    const folder = temporaryFolder();
    const speech = (await readAudio(SAMPLE)).samples.slice(0, 40_000);
    writeFileSync(join(folder, "speech"), speech);
    writeFileSync(
      join(folder, "ffmpeg"),
      `#!/bin/sh\necho "$@" > ${folder}/options; cat ${folder}/speech; exec sleep 100`,
    );
    chmodSync(join(folder, "ffmpeg"), 0o755);
    const command = [
      process.execPath,
      projectPath("dist/cli/main.js"),
      ...LISTEN,
      "--format",
      "json",
      "--microphone",
      "hw:1",
    ];
    const { lines, stop } = await startProgram(command, /"partial"/, {
      env: { PATH: folder + delimiter + process.env.PATH },
    });
    expect(await stop("SIGINT")).toBe(0);
    expect(eventsOf(lines).at(-1)).toMatchObject({ type: "final", endsUtterance: true });
    expect(readFileSync(join(folder, "options"), "utf8")).toContain("-f alsa -i hw:1 ");

    const missing = await ossicle([...LISTEN, "--microphone", "--quiet"], { env: { PATH: temporaryFolder() } });
    expect(missing).toMatchObject({ status: 1, stderr: oneLine("it needs ffmpeg") });
  },
);

test("text has a line for each sentence or utterance, and a terminal shows the partial at the end of the open one", () => {
  const event = (type, text, endsUtterance) => ({ type, endsUtterance, segment: { text, words: [{ word: text }] } });
  const events = [
    event("final", "One"),
    event("final", "two."),
    event("final", "Three\x1b"),
    event("partial", "four five"),
  ];
  function written(isTTY) {
    const pieces = [];
    using writer = captionWriter("txt", { isTTY, columns: 16, write: (text) => pieces.push(text) });
    for (const each of events) writer.write(each);
    return pieces;
  }
  expect(written(false).join("")).toBe("One two.\nThree\\x1b\n");
  const frames = written(true).map((piece) => piece.replace("\r\x1b[2K", ""));
  expect(frames.filter((frame) => frame.endsWith("\n"))).toEqual(["One two.\n", "Three\\x1b\n"]);
  expect(frames).toContain("e\\x1b\x1b[2m four five\x1b[22m");
});
