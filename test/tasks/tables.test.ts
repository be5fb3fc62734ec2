/** Tables as people and spreadsheets write them. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { evaluate, finetune } from "ossicle";
import { readAudio } from "ossicle/audio";
import { expect, test } from "vitest";
import { parseJsonLines, parseTable } from "../../dist/text/table.js";
import { failure } from "../support/check.ts";
import { SAMPLE, TINY_MODEL, temporaryFolder, wavOf } from "../support/files.ts";
import { datasetOf, SHORT_CLIPS } from "../support/training.ts";

const textsOf = (table) => parseTable("table", table).map(({ text }) => text);

test.each([
  ['path\ttext\na.wav\t"Yes," he said, "no"', '"Yes," he said, "no"'],
  ['path\ttext\na.wav\t"He said ""no"", twice"', 'He said "no", twice'],
  ['path,text\na.wav,He said "no"', 'He said "no"'],
  ['path,text\na.wav,"One line,\nand song.mp3"', "One line,\nand song.mp3"],
])("%j has the text %j", (table, text) => expect(textsOf(table)).toEqual([text]));

test.each([
  ['path,text\na.wav,one\nb.wav,"two\nc.wav,three\nd.wav,four"', /line 3 opens a quotation/],
  ['text;path\n"one;a.wav\ntwo;b.wav\nthree";c.wav', /line 2 opens a quotation/],
  ['path,text\n\na.wav,"Well," he said', /line 3 .*starts with a quote/],
  ["path,text,start\na.wav,x,soon", /line 2 has "soon" as its start/],
  ['path,text,start\na.wav,x,"1,500"', /line 2 has "1,500"/],
  ["path,text,start_sample\na.wav,x,16000", /as its start_sample/],
  ["path,text,start,end\na.wav,x,3,2", /line 2 ends at 2 s/],
])("%j is refused", (table, message) => expect(() => textsOf(table)).toThrow(failure("BAD_DATASET", message)));

test("a cell that a spreadsheet has quoted comes back, and one that was typed does or is refused", () => {
  const cell = fc
    .array(fc.constantFrom("a", "b c", '"', ",", ";", "."), { minLength: 1 })
    .map((parts) => parts.join(""));
  const check = (text, delimiter) => {
    const tableWith = (written) => `path${delimiter}text\na.wav${delimiter}${written}\nb.wav${delimiter}z`;
    expect(textsOf(tableWith(`"${text.replaceAll('"', '""')}"`))).toEqual([text, "z"]);
    // These are valid quoting, or end with cells that are empty.
    fc.pre(!/^"([^"]|"")*"$/.test(text) && !text.replaceAll('"', "").endsWith(delimiter));
    try {
      expect(textsOf(tableWith(text))).toEqual([text, "z"]);
    } catch (error) {
      expect(error).toEqual(failure("BAD_DATASET", /line 2/));
    }
  };
  fc.assert(fc.property(cell, fc.constantFrom(",", ";", "\t"), check), { numRuns: 2000 });
});

test.each([
  "path,text,start,end\na.wav,x,61.5,63",
  "path;text;Start time (s);End time (s)\na.wav;x;61,500;63",
  "path,text,onset,offset\na.wav,x,6.15E+01,63",
  "path,text,startMs,endMs,from\na.wav,x,61500,63000,Ann",
  "path,text,from,dur\na.wav,x,61.5,1.5",
  "path,text,Begin Time - ss.msec,End Time - msec\na.wav,x,61.5,63000",
  "path,text,begin_time,duration\na.wav,x,00:01:01.500,1.5",
  "path\ttext\tstart_ms\tend_ms\na.wav\tx\t61500\t63000",
  '{"audio_filepath": "a.wav", "text": "x", "offset": 61.5, "duration": 1.5}',
])("%j is a part", (table) => {
  expect((table[0] === "{" ? parseJsonLines : parseTable)("table", table)[0].part).toEqual({ start: 61.5, end: 63 });
});

test("a duration by itself cuts nothing", () => {
  expect(parseTable("table", "path,text,duration\na.wav,x,3 min")[0].part).toBeUndefined();
});

const { samples } = await readAudio(SAMPLE);

function inParts(clips, encode = (table) => table) {
  const folder = temporaryFolder();
  for (const name of ["0.wav", "1.wav"]) writeFileSync(join(folder, name), wavOf([samples], 16_000));
  const rows = clips.map((clip, index) => `${index % 2}.wav\t${clip.join("\t")}`);
  writeFileSync(join(folder, "metadata.csv"), encode(["file_name\tstart\tend\ttext", ...rows].join("\r\n")));
  return folder;
}

test("parts are evaluated and trained on as the same clips in files are, also from Excel's Unicode Text", async () => {
  const datasets = [datasetOf(SHORT_CLIPS), inParts(SHORT_CLIPS, (table) => Buffer.from(`\ufeff${table}`, "utf16le"))];
  const [cut, parts] = await Promise.all(datasets.map((dataset) => evaluate(dataset, { model: TINY_MODEL })));
  expect(parts.files).toMatchObject(
    cut.files.map(({ hypothesis }, index) => ({ hypothesis, start: index / 2, end: index / 2 + 1 })),
  );
  const train = (dataset) =>
    finetune(dataset, { model: TINY_MODEL, epochs: 1, batchSeconds: 2, output: temporaryFolder() });
  expect((await train(datasets[1])).losses).toEqual((await train(datasets[0])).losses);
});

test("a part past the end is an error, unless the file is that part already", async () => {
  const run = (start, end) => evaluate(inParts([[start, end, "x"]]), { model: TINY_MODEL });
  await expect(run(1500, 2500)).rejects.toEqual(failure("BAD_AUDIO", /line 2.*from 1500 s to 2500 s/));
  const [{ files }, whole] = [await run(60, 60 + samples.length / 16_000), await run("", "")];
  expect(files[0].hypothesis).toBe(whole.files[0].hypothesis);
});

test("an encoding can be named, and with a CTC model a language spells the numbers", async () => {
  const dataset = inParts([[0, 1, "21 Bären"]], (table) => Buffer.from(table, "latin1"));
  const { files } = await evaluate(dataset, { model: TINY_MODEL, encoding: "windows-1252", language: "de" });
  expect(files).toMatchObject([{ reference: "21 Bären", words: 2, characters: "einundzwanzig bären".length }]);
});

test("notes in brackets are neither errors nor labels", async () => {
  const noted = SHORT_CLIPS.map(([start, end, text]) => [start, end, `[speaker 2] ${text}`]);
  const datasets = [datasetOf(SHORT_CLIPS), datasetOf(noted)];
  const [plain, rates] = await Promise.all(datasets.map((dataset) => evaluate(dataset, { model: TINY_MODEL })));
  expect([rates.words, rates.cer]).toEqual([plain.words, plain.cer]);
  const train = (dataset) =>
    finetune(dataset, { model: TINY_MODEL, epochs: 1, batchSeconds: 1, output: temporaryFolder() });
  expect((await train(datasets[1])).losses).toEqual((await train(datasets[0])).losses);
});
