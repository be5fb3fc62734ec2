/** A damaged file is read, or refused with an error that is meant for it. */
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { alignLogits, formatTranscript } from "ossicle";
import { readAudio } from "ossicle/audio";
import { loadNgram } from "ossicle/ctc";
import { loadSafetensors } from "ossicle/nn";
import { memory } from "ossicle/tensor";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { indexPytorch } from "../dist/checkpoint/pytorch.js";
import { parseJsonLines, parseTable } from "../dist/text/table.js";
import { fixture, projectPath, temporaryFolder } from "./support/files.ts";
import { FRAME_SECONDS, LETTERS, speak } from "./support/speech.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 400);
/** What tends to sit at a parser's limits. */
const FRAGMENTS = [
  "\0",
  "\xff\xff\xff\xff",
  "\xff\xff\xff\x7f",
  "\n",
  "\n\n",
  "\r",
  " ",
  "-1",
  "0",
  "1e308",
  "4294967296",
  "299999999",
  "[]",
  "null",
  '"',
  "__proto__",
  " --> ",
  "<",
  "{\\",
  "&#",
  "\\end\\",
];

const edit = fc.record({
  at: fc.oneof(fc.nat(300), fc.nat(2 ** 16)),
  removed: fc.oneof(fc.constant("as many"), fc.nat(4), fc.nat(2 ** 12)),
  inserted: fc.oneof(
    fc.uint8Array({ maxLength: 3 }).map(Buffer.from),
    fc.constantFrom(...FRAGMENTS).map((text) => Buffer.from(text, "latin1")),
  ),
});

function edited(bytes, { at, removed, inserted }) {
  const start = at % (bytes.length + 1);
  return Buffer.concat([
    bytes.subarray(0, start),
    inserted,
    bytes.subarray(start + (removed === "as many" ? inserted.length : removed)),
  ]);
}

async function fuzz(original, read, codes, numRuns = RUNS) {
  await read(original);
  let refusals = 0;
  async function check(edits) {
    try {
      await read(edits.reduce(edited, original));
    } catch (error) {
      if (!codes.includes(error.code)) throw error;
      refusals++;
    }
  }
  await fc.assert(fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 4 }), check), { numRuns });
  expect(refusals).toBeGreaterThan(0);
}

afterAll(() => {
  expect(memory().peakBytes).toBeLessThan(1e7);
  expect(process.resourceUsage().maxRSS * 1024).toBeLessThan(1e9);
});

const HEADER = Buffer.from(
  JSON.stringify({
    a: { dtype: "F32", shape: [2, 3], data_offsets: [0, 24] },
    b: { dtype: "I64", shape: [1], data_offsets: [24, 32] },
    c: { dtype: "BF16", shape: [0, 7], data_offsets: [32, 32] },
  }),
);
const withHeader = (header) =>
  Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer), header, Buffer.alloc(32)]);

async function readTensors(bytes) {
  const tensors = Object.values(await loadSafetensors(bytes));
  for (const each of tensors) {
    using tensor = each;
    expect(tensor.data()).toHaveLength(tensor.numel());
  }
}

test("safetensors", async () => {
  const codes = ["BAD_CHECKPOINT", "DTYPE_MISMATCH"];
  await fuzz(withHeader(HEADER), readTensors, codes);
  await fuzz(HEADER, (header) => readTensors(withHeader(header)), codes);
});

test.each(["protocol-4", "whole"])("the pickle %s", async (name) => {
  async function read(bytes) {
    const readAt = async (target, at) => target.set(bytes.subarray(at, at + target.length));
    await indexPytorch({ name, size: bytes.length, remedy: "", read: readAt });
  }
  await fuzz(readFileSync(fixture(`pytorch/${name}.bin`)), read, ["BAD_CHECKPOINT"]);
});

test("ARPA", async () => {
  const read = async (bytes) => expect((await loadNgram(bytes)).score(["the", "smallest", "zzz"])).not.toContain(NaN);
  await fuzz(readFileSync(projectPath("samples/words.arpa")), read, ["BAD_LANGUAGE_MODEL"]);
});

test.each([
  [
    "srt",
    "1\n00:00:01,000 --> 00:00:02,000\n<i>One</i> {\\an8}two\n\n2\n00:00:03,000 --> 00:00:04,000\n- Three\n- [door] four\n",
  ],
  [
    "vtt",
    "WEBVTT\n\nNOTE a\n\nx\n00:01.000 --> 00:02.000 line:0\n<v Ann>One &amp; two\n\n00:03.000 --> 00:04.000\nThree <00:03.500>four\n",
  ],
  [
    "ass",
    "[Script Info]\n[Events]\nFormat: Start, End, Text\nDialogue: 0:00:01.00,0:00:02.00,{\\i1}One,\\Ntwo\nDialogue: 0:00:03.00,0:00:04.00,Three four\n",
  ],
])("%s", async (format, text) => {
  const { logits } = speak("ONE TWO THREE FOUR");
  const options = { vocabulary: LETTERS, frameSeconds: FRAME_SECONDS };
  await fuzz(Buffer.from(text), (bytes) => formatTranscript(alignLogits(logits, bytes.toString(), options), format), [
    "BAD_TEXT",
  ]);
});

test.each([
  [parseTable, 'file_name,text,start,end\na.wav,"Well, ""yes""",0.5,1:02.5\nb.wav,"two\nlines",,\n'],
  [parseTable, 'path\tsentence\toffset_ms\tduration\na.wav\t"Yes," he said\t500\t2,5\n'],
  [parseJsonLines, '{"audio_filepath": "a.wav", "text": "x", "offset": 1, "duration": 2}\n'],
])("a table", async (parse, text) => {
  function read(bytes) {
    for (const { audio, text, part = { start: 0, end: 1 } } of parse("table", bytes.toString()))
      expect([typeof audio, typeof text, part.start >= 0 && part.end > part.start]).toEqual(["string", "string", true]);
  }
  await fuzz(Buffer.from(text), read, ["BAD_DATASET"]);
});

test.each(["pcm16.wav", "mono.mp3", "opus.ogg", "opus.webm", "odd-rate.flac"])("the framing of %s", async (name) => {
  vi.stubEnv("PATH", temporaryFolder());
  const printed = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => vi.unstubAllEnvs().restoreAllMocks());
  await fuzz(readFileSync(fixture(`audio/${name}`)), readAudio, ["BAD_AUDIO"], RUNS / 4);
  expect(printed).not.toHaveBeenCalled();
});
