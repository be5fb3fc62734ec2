import { formatTranscript } from "ossicle";
import { expect, test } from "vitest";

/** Each sentence is a segment, whose words `|` or a space parts. A number is a pause in seconds. */
function cuesOf(sentences, { pace = 0.3, tail = 9, ...options } = {}) {
  let time = 1;
  const segments = sentences.flatMap((sentence) => {
    time += Number(sentence) || 0;
    if (Number(sentence)) return [];
    const words = sentence.split(/[ |]/).flatMap((word) => {
      time += Number(word) || pace;
      return Number(word) ? [] : { word, start: time - pace, end: time, score: 1 };
    });
    return { text: sentence.replaceAll(/\|| \d+(?= )/g, ""), start: words[0].start, end: time, score: 1, words };
  });
  const seconds = (stamp) => stamp.split(":").reduce((total, part) => 60 * total + Number(part), 0);
  return formatTranscript({ text: "", duration: time + tail, segments, warnings: [] }, "vtt", options)
    .trim()
    .split("\n\n")
    .slice(1)
    .map((cue) => {
      const [timing, ...lines] = cue.split("\n");
      const [start, end] = timing.split(" --> ").map(seconds);
      return { start, seconds: Number((end - start).toFixed(3)), lines };
    });
}

const linesOf = (...given) => cuesOf(...given).flatMap(({ lines }) => lines);

test.each([
  [
    "en",
    "After early nightfall the yellow lamps would light up here and there the squalid quarter of the town, and Mr. Smith promised to come back during the next season with a friend of his who knew the way to the harbour.",
    /(,|\.)$/,
    /^(the|a|and|of|to|with|during|who) /,
  ],
  [
    "de",
    "Für die besten Aussichten auf die Stadt sollten Sie die Insel verlassen und mit der Fähre zum gegenüberliegenden Ufer der Bucht fahren.",
    /(,|\.)$/,
    /^(auf|die|der|und|mit|zum) /,
  ],
])("in %s, lines break at punctuation or before a phrase", (_, sentence, atPunctuation, atPhrase) => {
  const lines = linesOf([sentence]);
  expect(lines.join(" ")).toBe(sentence);
  expect(lines.length).toBeGreaterThan(3);
  expect(lines.filter((line, index) => !atPunctuation.test(line) && !atPhrase.test(lines[index + 1]))).toEqual([]);
  expect(lines.filter((line) => / (the|of|to|Mr\.|die|auf|mit)$/.test(line))).toEqual([]);
});

test.each([
  [
    "今日|は|天気|が|とても|良い|ので、|家族|と|一緒|に|近く|の|公園|まで|歩いて|行く|こと|に|しました。",
    /^[はがとにの]/,
  ],
  ["오늘은 날씨가 아주 좋아서 가족과 함께 가까운 공원까지 걸어가기로 했습니다.", /^ /],
])("a full-width character counts double in %s", (sentence, badStart) => {
  const lines = linesOf([sentence]);
  expect(lines.join("").replaceAll(" ", "")).toBe(sentence.replaceAll(/[ |]/g, ""));
  expect(Math.max(...lines.map((line) => line.replaceAll(/\S/g, "xx").length))).toBeLessThanOrEqual(42);
  expect(lines.filter((line) => badStart.test(line))).toEqual([]);
});

test("a short sentence stays longer where there is room, and joins its neighbour where there is none", () => {
  expect(cuesOf(["Yes.", "2", "That is what he said."])[0]).toEqual({ start: 1, seconds: 0.8, lines: ["Yes."] });
  const cues = cuesOf(["Did he say that to you?", "Yes.", "That is what he said."]);
  expect(cues.length).toBe(2);
  expect(Math.min(...cues.map(({ seconds }) => seconds))).toBeGreaterThanOrEqual(0.8);
});

test("fast speech stays for as long as it takes to read, and no word for more than 7 s", () => {
  expect(cuesOf(["Nevertheless everybody understood nothing."], { pace: 0.25 })[0].seconds).toBe(2.1);
  expect(cuesOf(["Goal!"], { pace: 20 })[0].seconds).toBe(7);
});

test("a short sentence that ends the recording shows early", () => {
  expect(cuesOf(["Yes."], { tail: 0 })).toEqual([{ start: 0.5, seconds: 0.8, lines: ["Yes."] }]);
});

test("a long pause ends a cue at any word, and a short one is where a line breaks", () => {
  expect([1, 2].map((pause) => cuesOf([`We waited for the ${pause} train to come.`]).length)).toEqual([1, 2]);
  expect(linesOf(["Seven tall ships sailed 1 slowly past twelve small grey islands."])[0]).toBe(
    "Seven tall ships sailed",
  );
  expect(linesOf(["Seven tall ships sailed slowly past twelve small grey islands."])[0]).toBe(
    "Seven tall ships sailed slowly",
  );
});
