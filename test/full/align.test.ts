import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { align, formatTranscript, loadModel, transcribe } from "ossicle";
import { readAudio } from "ossicle/audio";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { boundaryErrors, clipsOf, disturbed, mean, SPEAKERS } from "../support/aligned.ts";
import { expectClose } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { dataPath, projectPath, SAMPLE, temporaryFolder } from "../support/files.ts";
import { alignSpoken, wordsOf } from "../support/speech.ts";

const SENTENCES = [
  "The smallest bones in the body carry every sound we hear.",
  "This sentence was turned into text on your own computer.",
];
const AWKWARD = 'Say <b>bold</b> --> "this" & {\\an8} a\\Nb </script> &amp; 1 < 2.';

const model = await loadModel();
afterAll(() => model.dispose());
const sample = await readAudio(SAMPLE);

test("word boundaries are within 30 ms, by clip and in a chapter that does not match its text", async () => {
  const clips = await clipsOf(dataPath(""), SPEAKERS.heldOut);
  const errors = [];
  for (const { samples, sampleRate, text, words } of clips.slice(0, 5)) {
    errors.push(...boundaryErrors(wordsOf(await align({ samples, sampleRate }, text, { model })), words));
  }
  expect(mean(errors)).toBeLessThan(30);

  const { samples, sampleRate, text, words, unspokenSegment } = await disturbed(dataPath(""), clips);
  const { segments, warnings } = await align({ samples, sampleRate }, text, { model });
  expect(segments.splice(unspokenSegment, 1)[0].score).toBe(0);
  expect(mean(boundaryErrors(wordsOf({ segments }), words))).toBeLessThan(30);
  // The second is a "the" that the model recognises in "on the part of rowdies".
  expect(warnings.map(({ code }) => code)).toEqual(["UNMATCHED_AUDIO", "UNMATCHED_AUDIO", "UNSPOKEN_TEXT"]);
  expect(warnings[1].end - warnings[1].start).toBeLessThan(0.2);
  expect(warnings[0].end - warnings[0].start).toBeGreaterThan(55);
});

test("silence and music after a word are not part of it, and the music is pointed at", async () => {
  const plain = wordsOf(await align(sample, SENTENCES.join(" "), { model }));
  const pause = Math.round(4.3 * 16_000);
  const samples = new Float32Array(sample.samples.length + 9 * 16_000);
  samples.set(sample.samples.subarray(0, pause));
  for (let i = 0; i < 6 * 16_000; i++)
    samples[pause + i] = 0.1 * (Math.sin(i / 9.7) + Math.sin(i / 7.7) + Math.sin(i / 6.5));
  samples.set(sample.samples.subarray(pause), pause + 6 * 16_000);
  const result = await align({ samples, sampleRate: 16_000 }, SENTENCES.join(" "), { model });
  const edges = (words, shift) =>
    words.flatMap(({ start, end }, index) => [start, end].map((time) => time + (index > 10 ? shift : 0)));
  expectClose(edges(wordsOf(result), 0), edges(plain, 6), 0.061);
  expect(result.warnings).toMatchObject([{ code: "UNMATCHED_AUDIO" }]);
});

test("a transcript's words have the edges of an alignment's", async () => {
  const [transcribed, aligned] = [
    await transcribe(sample, { model }),
    await align(sample, SENTENCES.join(" "), { model }),
  ];
  expect(Math.max(...boundaryErrors(wordsOf(transcribed), wordsOf(aligned)))).toBeLessThan(25);
});

test.each(["srt", "vtt"])("ffmpeg reads %s, and takes none of its text for markup", (format) => {
  const path = join(temporaryFolder(), `a.${format}`);
  writeFileSync(path, formatTranscript(alignSpoken("SAY BOLD THIS 3", AWKWARD), format, { maxLineChars: 200 }));
  const decoded = execFileSync("ffmpeg", ["-v", "error", "-i", path, "-c:s", "ass", "-f", "ass", "-"], {
    encoding: "utf8",
  });
  const [, start, text] = /^Dialogue: 0,([^,]*),(?:[^,]*,){7}(.*?)\r?$/m.exec(decoded);
  // ffmpeg escapes braces and backslashes in its own way.
  expect([start, text.replaceAll(/\u2060|\\(?=[{}])/g, "")]).toEqual(["0:00:00.04", AWKWARD]);
});

test("praatio reads a TextGrid", () => {
  const [path, result] = [
    join(temporaryFolder(), "a.TextGrid"),
    alignSpoken("SAY BOLD THIS 3", `${AWKWARD} Ünï 東京.`),
  ];
  writeFileSync(path, formatTranscript(result, "textgrid"));
  const tiers = JSON.parse(
    execFileSync(projectPath(".peers/checks/bin/python"), [projectPath("reference/read_textgrid.py"), path]),
  );
  expect(tiers.words).toEqual(result.words.map(({ start, end, word }) => [start, end, word]));
  expect(tiers.segments).toEqual(result.segments.map(({ start, end, text }) => [start, end, text]));
});

test("clips keep the recording's rate, and finetune takes them", async () => {
  const cwd = temporaryFolder();
  execFileSync("ffmpeg", ["-v", "error", "-i", SAMPLE, "-ar", "44100", "-ac", "2", join(cwd, "talk.flac")]);
  writeFileSync(join(cwd, "talk.txt"), SENTENCES.join(" Nobody says this. "));
  expect(await ossicle(["align", "talk.flac", "talk.txt", "--clips", "clips"], { cwd })).toMatchObject({ status: 0 });
  expect(readFileSync(join(cwd, "clips/metadata.csv"), "utf8")).toBe(
    `file_name,transcription\n000001-talk.wav,"${SENTENCES[0]}"\n000002-talk.wav,"${SENTENCES[1]}"\n`,
  );
  expect((await readAudio(join(cwd, "clips/000002-talk.wav"))).sampleRate).toBe(44_100);
  const { status, stdout, stderr } = await ossicle(
    ["finetune", "clips", "--eval", "clips", "--epochs", "1", "--output", "tuned"],
    { cwd },
  );
  expect([status, stdout + stderr]).toEqual([0, expect.stringMatching(/0.00% before/)]);
});

test("the plot fetches nothing, shows text as text, and plays the word that is clicked", async () => {
  const cwd = temporaryFolder();
  const text = SENTENCES.join(` ${AWKWARD} <img src=x onerror=alert(1)> <!-- `);
  const { stdout } = await ossicle(["align", SAMPLE, "-", "--plot", "a.html"], { cwd, input: text });
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  onTestFinished(() => browser.close());
  const [page, events] = [await browser.newPage(), []];
  page.on("pageerror", (error) => events.push(error.message));
  page.on("request", (request) => /^(file|blob):/.test(request.url()) || events.push(request.url()));
  await page.goto(pathToFileURL(join(cwd, "a.html")).href);

  await page.getByRole("button", { name: "body", exact: true }).click();
  await page.waitForFunction(
    () => document.querySelector("audio").played.length > 0 && document.querySelector("audio").paused,
  );
  const played = await page.$eval("audio", ({ played }) => [played.start(0), played.end(0)]);
  const { start, end } = wordsOf(JSON.parse(stdout))[5];
  expectClose([played[0]], [start], 0.005);
  expect([played[1] >= end - 0.005, played[1] < 7]).toEqual([true, true]);
  expect(await page.locator(".row .word").allTextContents()).toEqual(text.split(" "));
  expect(events).toEqual([]);
});
