import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { evaluate } from "ossicle";
import { readAudio } from "ossicle/audio";
import { expect, test } from "vitest";
import { readDataset } from "../../dist/tasks/dataset/dataset.node.js";
import { countErrors } from "../../dist/text/error-rate.js";
import { failure } from "../support/check.ts";
import { fixture, readJson, SAMPLE, TINY_MODEL, temporaryFolder, wavOf } from "../support/files.ts";

function folderWith(files) {
  const folder = temporaryFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const CLIPS = { "clips/a.wav": "", "clips/b é.wav": "" };
const TEXTS = ["Well, yes", '"Où est-il?'];
const jsonLines = (audio, text) =>
  ["clips/a.wav", "clips/b é.wav"].map((name, i) => JSON.stringify({ [audio]: name, [text]: TEXTS[i] })).join("\n");

test.each([
  [
    "a CSV audiofolder",
    ".",
    { "metadata.csv": 'file_name,transcription\nclips/a.wav,"Well, yes"\nclips/b é.wav,"""Où est-il?"\n' },
  ],
  [
    "a spreadsheet's CSV",
    ".",
    {
      "metadata.csv":
        '\ufeffMy clips;;\r\n\r\nText;File Name;\r\nWell, yes;clips\\a.wav;\r\n;;\r\n"""Où est-il?";clips/b é.wav;\r\n',
    },
  ],
  ["a JSON-lines audiofolder", ".", { "metadata.jsonl": jsonLines("file_name", "transcription") }],
  ["a NeMo manifest", "test.json", { "test.json": `${jsonLines("audio_filepath", "text")}\r\n\r\n` }],
  [
    "a Common Voice table",
    "test.tsv",
    { "test.tsv": 'client_id\tpath\tsentence\tage\nx\ta.wav\tWell, yes\t\ny\tb é.wav\t"Où est-il?\t\n' },
  ],
  [
    "transcripts beside the audio",
    ".",
    { "clips/a.txt": "\ufeffWell, yes\r\n", "clips/b é.lab": TEXTS[1], "clips/._a.wav": "" },
  ],
])("%s gives its clips and texts", async (_, entry, files) => {
  const folder = folderWith({ ...CLIPS, ...files });
  const { examples } = await readDataset(join(folder, entry));
  expect(examples).toMatchObject(
    Object.keys(CLIPS).map((name, index) => ({ path: join(folder, name), text: TEXTS[index] })),
  );
});

test.each([
  ["missing audio", { "metadata.csv": "file_name,text\na.wav,x\n\ngone.wav,y" }, /line 4 \("gone\.wav"\)/],
  ["an unquoted comma", { "metadata.csv": "file_name,text\na.wav,Well, yes" }, /line 2 has 3 cells.*quotes/],
  ["an open quote", { "metadata.csv": 'file_name,text\na.wav,"Well\nb é.wav,yes' }, /line 2 .*starts with a quote/],
  ["no header", { "metadata.csv": "a.wav,x" }, /no header/],
  ["no words", { "metadata.csv": "file_name,text\na.wav," }, /no words/],
  ["no rows", { "metadata.csv": "file_name,text\n" }, /no clips/],
  ["another encoding", { "metadata.csv": Buffer.from("file_name,text\na.wav,é", "latin1") }, /UTF-8.*--encoding/],
  ["a broken line", { "metadata.jsonl": '{"file_name": "a.wav",\n"text": "x"}' }, /line 1/],
  ["a clip without a transcript", { "clips/a.txt": "x" }, /beside .*b é\.wav/],
])("a dataset with %s is refused", async (_, files, message) => {
  await expect(evaluate(folderWith({ ...CLIPS, ...files }), { model: TINY_MODEL })).rejects.toEqual(
    failure("BAD_DATASET", message),
  );
});

test.each([
  ["kitten", "sitting", { words: 1, wordErrors: 1, characters: 6, characterErrors: 3 }],
  ["a b c d", "a c d e f", { words: 4, wordErrors: 3, characters: 7, characterErrors: 5 }],
  ["“Don’t—go, Zoe\u0308!”", "DON'T GO ZOË", { words: 3, wordErrors: 0, characters: 12, characterErrors: 0 }],
  ["किताब", "कताब", { words: 1, wordErrors: 1, characters: 5, characterErrors: 1 }],
  ["", "so", { words: 0, wordErrors: 1, characters: 0, characterErrors: 2 }],
])("%j against %j", (reference, hypothesis, counts) => expect(countErrors(reference, hypothesis)).toEqual(counts));

test("rates are over all words, not an average of the files", async () => {
  const wav = wavOf([(await readAudio(SAMPLE)).samples.subarray(0, 48_000)], 16_000);
  const hypothesis = readJson(fixture("wav2vec2-group/text.json"));
  const count = hypothesis.split(" ").length;
  const folder = folderWith({
    "a.wav": wav,
    "a.txt": hypothesis.toLowerCase(),
    "b.wav": wav,
    "b.txt": `${hypothesis} and three more`,
  });
  const progress = [];
  const { wer, words, files } = await evaluate(folder, {
    model: TINY_MODEL,
    onProgress: ({ done }) => progress.push(done),
  });
  expect([wer, words, progress]).toEqual([3 / (2 * count + 3), 2 * count + 3, [0, 1, 2]]);
  expect(files).toMatchObject([
    { file: join(folder, "a.wav"), hypothesis, wer: 0, cer: 0 },
    { wordErrors: 3, characterErrors: 15 },
  ]);
});
