import fc from "fast-check";
import { formatTranscript } from "ossicle";
import { expect, test } from "vitest";
import { failure } from "../support/check.ts";
import { alignSpoken, babble } from "../support/speech.ts";

const word = (text, start, end) => ({ word: text, start, end, score: 0.5 });
const transcriptOf = (duration, ...runs) => ({
  text: "",
  duration,
  warnings: [],
  segments: runs.map((words) => ({
    text: words.map(({ word }) => word).join(" "),
    start: words[0].start,
    end: words.at(-1).end,
    score: 0.5,
    words,
  })),
});
const SHORT = transcriptOf(3700, [word("Say", 0.5, 0.75), word('"<b>"', 0.75, 1.5)], [word("-->", 3661.001, 3661.2)]);

const SPEECH = "0.9 HELLO THERE MY FRIEND 1 TOM AND JERRY 1";
/** From 60 ms before the first spike of each cue to 100 ms after its last. */
const TIMES = ["00:00:00,940 --> 00:00:02,260", "00:00:03,180 --> 00:00:04,040"];
const SRT = `1\n00:00:10,000 --> 00:00:11,000\n<i>Hello</i> there,\nmy friend.\n\n2\n00:00:11,000 --> 00:00:12,000\n{\\an8}Tom & Jerry\n\n`;
const retimed = (text, format) => formatTranscript(alignSpoken(SPEECH, text), format);

test("each format is laid out as its readers expect, and text stays text", () => {
  expect(formatTranscript(SHORT, "srt")).toBe(
    '1\n00:00:00,500 --> 00:00:01,500\nSay "<\u2060b>"\n\n2\n01:01:01,001 --> 01:01:01,801\n--\u2060>\n\n',
  );
  expect(formatTranscript(SHORT, "vtt")).toBe(
    'WEBVTT\n\n00:00:00.500 --> 00:00:01.500\nSay "&lt;b&gt;"\n\n01:01:01.001 --> 01:01:01.801\n--&gt;\n\n',
  );
  expect(formatTranscript(SHORT, "ctm", { name: ";; my talk" })).toBe(
    '_;_my_talk 1 0.500 0.250 Say 0.500\n_;_my_talk 1 0.750 0.750 "<b>" 0.500\n_;_my_talk 1 3661.001 0.199 --> 0.500\n',
  );
  expect(formatTranscript(SHORT, "textgrid")).toMatch(/xmin = 0.75\s+xmax = 1.5\s+text = """<b>"""\n/);
  expect(() => formatTranscript(SHORT, "srt", { maxLineChars: 0 })).toThrow(
    failure("INVALID_ARGUMENT", /maxLineChars/),
  );
});

test("a TextGrid has no gaps and no empty intervals, and loses no word", () => {
  const grid = formatTranscript(
    transcriptOf(2, [word("a", 0.5, 1), word("b", 1, 1), word("c", 1, 2), word("d", 2, 2)]),
    "textgrid",
  );
  const intervals = [...grid.split('"words"')[1].matchAll(/xmin = (\S+)\s+xmax = (\S+)\s+text = "(.*)"/g)].map(
    (match) => match.slice(1),
  );
  expect(intervals).toEqual([
    ["0", "0.5", ""],
    ["0.5", "1", "a"],
    ["1", "2", "b c d"],
  ]);
});

test("cues are short in width, height and time, never overlap, and hold every word", () => {
  const check = (seed, maxLineChars, pauses) => {
    let time = 0;
    const words = babble(pauses.length, seed + 1).map((text, index) => {
      time += 0.3 + pauses[index];
      return word(text, time, time + 0.3);
    });
    const cues = formatTranscript(transcriptOf(time + 1, words), "vtt", { maxLineChars })
      .trim()
      .split("\n\n")
      .slice(1)
      .map((cue) => cue.split("\n"));
    const seconds = (stamp) => stamp.split(":").reduce((total, part) => 60 * total + Number(part), 0);
    const times = cues.map(([timing]) => timing.split(" --> ").map(seconds));
    expect(times.flat()).toEqual(times.flat().sort((a, b) => a - b));
    expect(times.every(([start, end]) => end - start <= 7.001)).toBe(true);
    expect(cues.every(([, ...lines]) => lines.length <= 2 && lines.every(({ length }) => length <= maxLineChars))).toBe(
      true,
    );
    expect(cues.flatMap(([, ...lines]) => lines).join(" ")).toBe(words.map(({ word }) => word).join(" "));
  };
  const pauses = fc.array(fc.constantFrom(0, 0, 0, 0.2, 3), { minLength: 1, maxLength: 80, size: "max" });
  fc.assert(fc.property(fc.nat(1000), fc.integer({ min: 7, max: 60 }), pauses, check), { seed: 1 });
});

test("a long sentence breaks at its comma", () => {
  const text = "When the long winter was finally over, the people of the valley went back to their fields";
  expect(retimed(text, "srt")).toMatch(/\nWhen the long winter was finally over,\n\n/);
});

test("re-timed SRT keeps its cues, lines and tags", () => {
  expect(retimed(SRT, "srt")).toBe(
    `1\n${TIMES[0]}\n<i>Hello</i> there,\nmy friend.\n\n2\n${TIMES[1]}\n{\\an8}Tom & Jerry\n\n`,
  );
  expect(retimed(SRT, "vtt")).toMatch(/\nHello there,\nmy friend.\n\n.*\nTom &amp; Jerry\n/);
});

test("re-timed VTT keeps its header, styles, notes, names and settings", () => {
  const vtt = (first, second, stamp = "") =>
    `WEBVTT - A title\n\nSTYLE\n::cue(.a) { color: red }\n\nopening\n${first} align:start\n<v Ann>Hello ${stamp}there, <c.a>my</c> friend.\n\nNOTE nobody says this\n\n${second}\nTom &amp; Jerry\n\nNOTE the end\n`;
  const source = vtt("00:01.000 --> 00:02.000", "00:00:02.000 --> 00:00:03.000", "<00:00:01.500>");
  expect(retimed(source, "vtt")).toBe(vtt(...TIMES.map((times) => times.replaceAll(",", "."))));
  expect(alignSpoken(SPEECH, source).segments.map(({ text }) => text)).toEqual([
    "Hello there, my friend.",
    "Tom & Jerry",
  ]);
});

test.each([
  ["a byte-order mark and Windows line ends", `\ufeff${SRT.replaceAll("\n", "\r\n")}`],
  ["old Mac line ends", SRT.replaceAll("\n", "\r")],
  ["no empty lines", SRT.replaceAll("\n\n", "\n")],
  ["extra empty lines and spaces", `\n\n${SRT.replaceAll("\n", " \n\n")}`],
  ["no numbers", SRT.replaceAll(/^\d\n/gm, "")],
  ["points in its times", SRT.replaceAll(",000", ".000")],
])("an SRT file with %s gives what a clean one does", (_, text) =>
  expect(retimed(text, "srt")).toBe(retimed(SRT, "srt")),
);

test("a cue that nobody says, or that is empty, stays a cue", () => {
  const { segments, codes } = alignSpoken(
    SPEECH,
    SRT.replace("2\n", "2\n00:00:11,000 --> 00:00:11,500\n(laughs) ♪\n\n3\n00:00:11,000 --> 00:00:11,500\n\n4\n"),
  );
  expect(segments.map(({ text }) => text)).toEqual(["Hello there,\nmy friend.", "(laughs) ♪", "", "Tom & Jerry"]);
  expect(codes).toEqual([]);
});

test.each([
  ["WEBVTT\n\n00:01.000 --> 00:02.000\nHello\n \nI <3 x > y\n", ["Hello\nI <3 x > y"]],
  ["WEBVTT\n \n00:01.000 --> 00:02.000\nHello\n \ntwo\n00:02.000 --> 00:03.000\nthere", ["Hello", "there"]],
  ["0:00:01,0 --> 0:00:02,0\n1984\n0:00:02,0 --> 0:00:03,0\nthere", ["1984", "there"]],
])("no text of %j is lost", (source, texts) => {
  expect(alignSpoken(SPEECH, source).segments.map(({ text }) => text)).toEqual(texts);
});

test("a damaged timing line, or text outside any cue, is named", () => {
  expect(() => retimed(SRT.replace("--> 00:00:12", "-- 00:00:12"), "srt")).toThrow(failure("BAD_TEXT", /line 7/));
  expect(() => retimed("WEBVTT\n\n00:01.000 --> 00:02.000\nHello\n\nthere\n", "srt")).toThrow(
    failure("BAD_TEXT", /line 6/),
  );
  expect(() => retimed(SRT.replace("00:00:12,000", "soon"), "srt")).toThrow(failure("BAD_TEXT", /line 7/));
});

test.each(["srt", "vtt"])("what is written as %s is read back as the same text", (format) => {
  const check = (text) => {
    const written = formatTranscript(transcriptOf(2, [word(`a${text}`, 0, 1)]), format);
    expect(alignSpoken("A 2", written).segments.map((segment) => segment.text)).toEqual([`a${text}`]);
  };
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'<>&;{}\\/-bi"', "<b>", "&lt;", "-->", "{\\an8}") }), check),
    { seed: 3 },
  );
});
