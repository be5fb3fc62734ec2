/** Subtitles and other structured texts as the input of `align`. */
import { align, formatTranscript } from "ossicle";
import { expect, test } from "vitest";
import { failure } from "../support/check.ts";
import { TINY_MODEL } from "../support/files.ts";
import { alignSpoken } from "../support/speech.ts";

const textsOf = ({ segments }) => segments.map(({ text }) => text);
const withoutTimes = (file) => file.replaceAll(/\d:\d\d:\d\d\.\d\d/g, "T");

const ASS = String.raw`[Script Info]
; A comment
Title: Test

[V4+ Styles]
Format: Name, Fontname
Style: Start,Arial

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:09.00,0:00:09.50,Start,Ann,0,0,0,,{\i1}One,\Ntwo{\i0}
Comment: 0,0:00:09.50,0:00:09.60,Start,,0,0,0,,check this
Dialogue: 1,0:00:09.50,0:00:09.90,Start,,0,0,0,,{\p1}{\c&HFF&}m 0 0 l 9 9{\p0}
Dialogue: 0,0:00:10.00,0:00:11.00,Start,,0,0,0,,Three\hfour{a note}

[Fonts]
fontname: a.ttf
`;

test("ASS is retimed, and all else in it is kept", () => {
  const result = alignSpoken("ONE TWO 2 THREE FOUR 2", ASS.replaceAll("\n", "\r\n"));
  expect([textsOf(result), result.codes]).toEqual([["One,\ntwo", "Three four"], []]);
  const written = formatTranscript(JSON.parse(JSON.stringify(result)), "ass");
  expect(withoutTimes(written)).toBe(withoutTimes(ASS));
  const starts = Array.from(written.matchAll(/^Dialogue: \d,0:00:([\d.]+)/gm), ([, seconds]) => Number(seconds));
  expect(starts).toEqual(
    [result.spikes[0].start - 0.06, 9.5, result.spikes[2].start - 0.06].map((time) => expect.closeTo(time, 2)),
  );
  expect(formatTranscript(result, "vtt")).toMatch(/^WEBVTT\n\n.* --> .*\nOne,\ntwo\n\n.* --> .*\nThree\sfour\n\n$/);
});

test("ASS that lists its lines by style is aligned in the order of their times", () => {
  const result = alignSpoken("THREE FOUR ONE TWO", ASS.replace("0:00:10.00", "0:00:01.00"));
  expect([result.codes, formatTranscript(result, "ass")]).toEqual([[], expect.stringMatching(/^\[Script Info\]/)]);
});

test("text stays text in ASS", () => {
  const text = String.raw`One {\b1} two\Nthree`;
  expect(textsOf(alignSpoken("ONE TWO THREE", formatTranscript(alignSpoken("ONE TWO THREE", text), "ass")))).toEqual([
    text,
  ]);
});

const vttOf = (cues) =>
  `WEBVTT\nKind: captions\n\n${cues.map((cue) => `00:01.000 --> 00:02.000\n${cue}\n\n`).join("")}`;

test("rolling captions give each line once, and one that was said twice, twice", () => {
  const cues = [
    " \none<00:00:00.100><c> two</c>",
    "one two\n ",
    "one two\nno",
    "no\n ",
    "no\nno",
    "no\n ",
    "no\nthree",
  ];
  const result = alignSpoken("ONE TWO NO NO THREE", vttOf(cues));
  expect([textsOf(result), result.codes]).toEqual([["one two", "no", "no", "three"], []]);
  expect(formatTranscript(result, "vtt")).toMatch(/^WEBVTT\nKind: captions\n\n00:/);
});

test("cues that only repeat each other do not roll", () => {
  expect(textsOf(alignSpoken("NO NO NO YES", vttOf(["no", "no", "no", "yes"])))).toEqual(["no", "no", "no", "yes"]);
});

test("one cue that starts with the line before it does not make captions roll", () => {
  const cues = ["one\nno", "no\ntwo", "three"];
  expect(textsOf(alignSpoken("ONE NO NO TWO THREE", vttOf(cues)))).toEqual(cues);
});

test("odd times are times, or an error, and never text", () => {
  const srtWith = (times) => `1\n0:0:0,5 --> 0:0:1,9\nOne\n\n2\n${times}\nTwo\n`;
  expect(textsOf(alignSpoken("ONE TWO", srtWith("00:00:08,249.0999 --> 00:00:09,251.7999")))).toEqual(["One", "Two"]);
  expect(() => alignSpoken("ONE TWO", srtWith("00: 00: 08,2 --> 00: 00: 09,2"))).toThrow(failure("BAD_TEXT", /line 6/));
});

test.each([
  ["TTML", '<?xml version="1.0"?>\n<tt xmlns="http://www.w3.org/ns/ttml"><body><p begin="0s">One</p></body></tt>'],
  ["SBV", "\n0:00:00.000,0:00:02.000\nOne\n"],
  ["SAMI", "<SAMI><BODY><SYNC Start=0><P>One"],
  ["MicroDVD", "{0}{25}One"],
  ["LRC", "[ar:Ann]\n[00:01.00]One\n[00:02.00]Two"],
  ["TextGrid", 'File type = "ooTextFile"\nObject class = "TextGrid"'],
  ["JSON", '{\n  "text": "One"\n}'],
  ["RTF", String.raw`{\rtf1\ansi One}`],
  ["HTML", "<!DOCTYPE html><p>One"],
])("%s is refused by name", (name, text) => {
  expect(() => alignSpoken("ONE", text)).toThrow(failure("BAD_TEXT", new RegExp(`it is .*${name}`)));
});

test.each([
  "[Music] One",
  "<laughs> One",
  "{sic} One",
  "One 1 2.5 3.5 percent",
  "Start,end,and one",
  "[00:01] One\n[00:02] Two",
])("%j is prose", (text) => {
  expect(alignSpoken("ONE TWO 2", text).text).toBe(text.replace("\n", " "));
});

test("a text that is far too long for its audio is refused before it is prepared", async () => {
  const audio = { samples: new Float32Array(8 * 16_000), sampleRate: 16_000 };
  await expect(align(audio, "a word ".repeat(2.7e6), { model: TINY_MODEL })).rejects.toEqual(
    failure("BAD_TEXT", /18900000 characters for 8 s/),
  );
});
