import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { transcribe } from "ossicle";
import { encodeWav, readAudio } from "ossicle/audio";
import { loadSafetensors, saveSafetensors } from "ossicle/nn";
import { afterAll, beforeEach, expect, test } from "vitest";
import { chooseClips, cutClips } from "../../dist/tasks/align/clips.js";
import { expectClose } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { SAMPLE, TINY_MODEL, temporaryFolder, wavOf } from "../support/files.ts";
import { alignSpoken } from "../support/speech.ts";

const WAV = wavOf([(await readAudio(SAMPLE)).samples.subarray(0, 48_000)], 16_000);
/** The tiny model writes nonsense, but always the same. With a larger head it is sure of it. */
const model = mkdtempSync(join(tmpdir(), "ossicle-"));
afterAll(() => rmSync(model, { recursive: true }));
cpSync(TINY_MODEL, model, { recursive: true });
const weights = await loadSafetensors(join(model, "model.safetensors"));
for (const name of ["lm_head.weight", "lm_head.bias"]) weights[name].mul_(4);
await saveSafetensors(weights, join(model, "model.safetensors"));
for (const weight of Object.values(weights)) weight.dispose();

const TEXT = (await transcribe(WAV, { model }).then(({ text }) => text)).toLowerCase();

let cwd;
const put = (name, content) => writeFileSync(join(cwd, name), content);
const read = (name) => readFileSync(join(cwd, name), "utf8");
const run = (line, settings) => ossicle([...line.split(" "), "--model", model], { cwd, ...settings });

beforeEach(() => {
  cwd = temporaryFolder();
  put("a.wav", WAV);
  put("a.txt", TEXT);
});

test("encodeWav writes what a plain writer does, and clips what is too loud", () => {
  const samples = Float32Array.of(0, 0.5, -1, 1, -3);
  expect(Buffer.from(encodeWav({ samples, sampleRate: 22_050 }))).toEqual(
    wavOf([[0, 0.5, -1, 32_767 / 32_768, -1]], 22_050),
  );
});

test("align prints JSON, from files or standard input", async () => {
  const [plain, text, audio] = await Promise.all([
    run("align a.wav a.txt"),
    run("align a.wav -", { input: TEXT }),
    run("align - a.txt --plot a.html", { input: WAV }),
  ]);
  expect([plain.status, plain.stderr]).toEqual([0, expect.stringMatching(/^Aligned \d+ words/)]);
  expect(JSON.parse(plain.stdout)).toMatchObject({ text: TEXT, duration: 3 });
  expect([text.stdout, audio.stdout]).toEqual([plain.stdout, plain.stdout]);
  expect(read("a.html").length).toBeGreaterThan(WAV.length);
});

test("a text of other audio is a failure, but its result is written", async () => {
  put("a.wav", wavOf([new Float32Array(48_000)], 16_000));
  expect(await run("align a.wav a.txt --quiet --output a.json")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/does not match/),
  });
  expect(JSON.parse(read("a.json")).warnings).toMatchObject([{ code: "TEXT_MISMATCH" }]);
});

test("a dataset gives a file for each recording and format, and a bad one does not stop the rest", async () => {
  put("b.wav", WAV);
  put("c.wav", wavOf([new Float32Array(48_000)], 16_000));
  put("metadata.csv", `file_name,transcription\nb.wav,\nc.wav,${TEXT}\na.wav,${TEXT}\n`);
  const { status, stderr } = await run("align . --output out --format textgrid,srt,ctm");
  expect([status, stderr]).toEqual([1, expect.stringMatching(/b\.wav is empty.*c\.wav: The text does not match/s)]);
  expect(readdirSync(join(cwd, "out"))).toEqual(["a.TextGrid", "a.ctm", "a.srt"]);
  expect(read("out/a.ctm")).toMatch(/^a 1 /);
});

test.each([
  ["align a.wav", 2, /needs its text/],
  ["align a.txt a.wav", 2, /audio comes first/],
  ["align . --plot a.html", 2, /one recording/],
  ["align . --format srt", 2, /needs --output/],
  ["align a.wav a.txt --language English", 2, /tag/],
  ["align a.wav a.txt --output a.json --plot ./a.json", 2, /same file/],
  ["align a.wav b.txt", 1, /b.txt: no such file/],
  ["align a.wav latin.txt", 1, /not UTF-8.*--encoding/],
  ["align a.wav a.txt --output a.txt --overwrite", 1, /is an input/],
  ["align a.wav a.txt --plot latin.txt", 1, /exists/],
  ["transcribe a.wav --lm-weight 1", 2, /need --lm/],
  ["transcribe a.wav --lm a.txt", 1, /not an ARPA/],
  ["transcribe a.wav --hotwords names.txt", 1, /names.txt: no such file/],
  ["transcribe a.wav --hotwords lists/names.csv", 1, /names.csv: no such file/],
  ["align a.wav a.txt --encoding klingon", 2, /windows-1252/],
  ["evaluate . --output a.srt", 2, /txt or json/],
])("%s is refused", async (line, status, message) => {
  put("latin.txt", Buffer.from("café", "latin1"));
  expect(await run(line)).toEqual({ status, stdout: "", stderr: expect.stringMatching(message) });
});

test("the options of the search reach the engine", async () => {
  put("words.arpa", "\\data\\\nngram 1=2\n\\1-grams:\n-1 tea\n-9 <unk>\n\\end\\\n");
  put("names.txt", "oh no\r\n");
  const lines = ["--lm words.arpa --lm-weight 3 --word-bonus 20", "--hotwords names.txt --hotword-weight 5 --beam 20"];
  const [withModel, withHotwords] = await Promise.all(lines.map((line) => run(`transcribe a.wav ${line}`)));
  expect(TEXT, "the text without them").not.toMatch(/tea tea|oh no/);
  expect(withModel.stdout).toMatch(/TEA TEA/);
  expect(withHotwords.stdout).toMatch(/OH NO/);
  expect(JSON.parse((await run(`evaluate . --format json ${lines[0]}`)).stdout).files[0].hypothesis).toBe(
    withModel.stdout.trim(),
  );
});

test("clips are the sentences that were recognised as written, in the words that were said", () => {
  const result = alignSpoken(
    "PAY TWENTY FIVE NOW 1 THIS HAS AN UNWRITTEN ASIDE IN IT 1 A SNOWMAN 1 THE END 1",
    "Pay 25 — now! This has in it. Never said. A ☃. The end.",
  );
  const clips = chooseClips(result);
  expect(clips.map(({ text }) => text)).toEqual(["Pay twenty-five now!", "The end."]);
  expectClose([clips[1].start, clips[1].end], [result.segments[4].start - 0.15, result.segments[4].end + 0.15], 1e-9);
});

test.each([
  ["WE HEAR YOUR VOICE", "We hear my voice.", []],
  ["WE HEAR YOUR OWN VOICE", "We hear your voice.", []],
  ["AND WE HEAR YOUR VOICE", "We hear your voice.", []],
  ["IT WAS MINUS FIVE", "It was -5.", ["It was minus five"]],
  ["THIS IS YOUR COMPUTER", "@This is your computer+.", ["This is your computer"]],
  ["MAIL ME AT HOME", "Mail me @home.", ["Mail me at home."]],
  ["WE HEAR 1 YOUR VOICE", "We hear.[1] [Music] ♪ Your voice ♪", ["We hear.", "Your voice"]],
])("the clips of %s as %s", (speech, text, clips) => {
  expect(chooseClips(alignSpoken(speech, text)).map((clip) => clip.text)).toEqual(clips);
});

test("clips are cut to the sample, however the recording comes", async () => {
  const samples = Float32Array.from({ length: 100 }, (_, index) => index);
  async function* pieces() {
    for (let start = 0; start < 100; start += 7) yield { samples: samples.subarray(start, start + 7), sampleRate: 10 };
  }
  const clips = [
    [0, 0.3],
    [0.3, 0.7],
    [2, 5.1],
    [9, 10.1],
  ].map(([start, end]) => ({ start, end }));
  const cut = [];
  for await (const clip of cutClips(pieces(), clips)) cut.push(clip.samples);
  expect(cut).toEqual(clips.map(({ start, end }) => samples.slice(Math.round(start * 10), Math.round(end * 10))));
});

test("a text of other audio replaces nothing, and fails again in the next run over a dataset", async () => {
  put("a.wav", wavOf([new Float32Array(48_000)], 16_000));
  for (const name of ["old.srt", "old.html"]) put(name, "precious");
  expect((await run("align a.wav a.txt --output old.srt --plot old.html --overwrite")).status).toBe(1);
  expect([read("old.srt"), read("old.html")]).toEqual(["precious", "precious"]);
  for (const _ of ["first", "second"]) expect((await run("align . --output out")).status).toBe(1);
});

test("a text in UTF-16 or a named encoding gives the plain one's result", async () => {
  const text = `${TEXT} café €`;
  put("a.txt", text);
  put("le.txt", Buffer.from(`\ufeff${text}`, "utf16le"));
  put("be.txt", Buffer.from(`\ufeff${text}`, "utf16le").swap16());
  put("ansi.txt", Buffer.from(text.replace("€", "\x80"), "latin1"));
  const lines = ["a.txt", "le.txt", "be.txt --encoding shift_jis", "ansi.txt --encoding windows-1252"];
  const results = await Promise.all(lines.map((line) => run(`align a.wav ${line}`)));
  expect(results.map(({ stdout }) => JSON.parse(stdout).text)).toEqual(lines.map(() => text));
});

test("the parts of a recording are aligned each by itself, in the recording's times", async () => {
  const { samples } = await readAudio(WAV);
  put("long.wav", wavOf([[...new Float32Array(32_000), ...samples, ...samples]], 16_000));
  put("metadata.csv", `file_name,text,start,end\nlong.wav,${TEXT},2,5\na.wav,${TEXT},,\nlong.wav,${TEXT},5,8\n`);
  expect((await run("align . --output out")).status).toBe(0);
  const starts = (name) => JSON.parse(read(`out/${name}.json`)).segments[0].words.map(({ start }) => start);
  for (const [name, offset] of [
    ["long_2-5", 2],
    ["long_5-8", 5],
  ])
    expectClose(
      starts(name),
      starts("a").map((start) => start + offset),
      0.0011,
    );
});
