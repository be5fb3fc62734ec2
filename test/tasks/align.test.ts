import fc from "fast-check";
import { alignLogits, Vocabulary } from "ossicle";
import { forcedAlign } from "ossicle/ctc";
import { randn, scope, tensor } from "ossicle/tensor";
import { describe, expect, test } from "vitest";
import { Loudness } from "../../dist/audio/loudness.js";
import { Boundaries } from "../../dist/models/boundaries.js";
import { FrameCosts } from "../../dist/tasks/align/costs.js";
import { Emissions } from "../../dist/tasks/align/emissions.js";
import { Lattice } from "../../dist/tasks/align/lattice.js";
import { Search } from "../../dist/tasks/align/search.js";
import { Pronouncer } from "../../dist/text/reading/reader.js";
import { expectClose, failure } from "../support/check.ts";
import { alignSpoken, babble, FRAME_SECONDS, LETTERS, speak, wordsOf } from "../support/speech.ts";

const OPTIONS = { vocabulary: LETTERS, frameSeconds: FRAME_SECONDS };

/** Each word holds its own spikes, and reaches no further from them than a word does into a pause. */
function expectAround(words, spikes) {
  expectClose(
    words.map(({ start }) => start),
    spikes.map(({ start }) => start - 0.05),
    0.051,
  );
  expectClose(
    words.map(({ end }) => end),
    spikes.map(({ end }) => end + 0.05),
    0.051,
  );
}

describe("words as people write them", () => {
  test.each([
    ["25", "TWENTY FIVE"],
    ["25", "TWO FIVE"],
    ["1984,", "NINETEEN EIGHTY FOUR"],
    ["1905", "NINETEEN OH FIVE"],
    ["2005", "TWO THOUSAND AND FIVE"],
    ["1,200", "TWELVE HUNDRED"],
    ["105", "A HUNDRED AND FIVE"],
    ["3.14", "THREE POINT ONE FOUR"],
    ["21st", "TWENTY FIRST"],
    ["1980s", "NINETEEN EIGHTIES"],
    ["$5.50", "FIVE DOLLARS FIFTY"],
    ["£5.50", "FIVE POUNDS AND FIFTY PENCE"],
    ["$0.50", "FIFTY CENTS"],
    ["-5", "MINUS FIVE"],
    [".5", "POINT FIVE"],
    ["101st", "ONE HUNDRED AND FIRST"],
    ["there.[laughter]", "THERE"],
    ["10\u202f000", "DIX MILLE", "fr"],
    ["€1", "ONE EURO"],
    ["(7%)", "SEVEN PERCENT"],
    ["10:05", "TEN OH FIVE"],
    ["9:00", "NINE O'CLOCK"],
    ["R&D", "R AND D"],
    ["Mr.", "MISTER"],
    ["VIII", "THE EIGHTH"],
    ["B-52", "B FIFTY TWO"],
    ["٣", "THREE"],
    ["cafe\u0301", "CAFE"],
    ["Ørsted", "ORSTED"],
    ["it’s", "IT'S"],
    ["“well—known”", "WELL KNOWN"],
    ["21", "EINUNDZWANZIG", "de"],
    ["1984", "NEUNZEHNHUNDERTVIERUNDACHTZIG", "de-AT"],
    ["2,5", "DEUX VIRGULE CINQ", "fr"],
  ])("%s is aligned to %s", (written, spoken, language) => {
    const { words, spikes, codes } = alignSpoken(`PAY ${spoken} NOW`, `pay ${written} now`, { language });
    expect(words.map(({ word }) => word)).toEqual(["pay", written, "now"]);
    expectAround(words, [spikes[0], { start: spikes[1].start, end: spikes.at(-2).end }, spikes.at(-1)]);
    expect(words.every(({ score, estimated }) => score > 0.99 && !estimated)).toBe(true);
    expect(codes).toEqual([]);
  });

  test("a word that was read out tells how", () => {
    const { words } = alignSpoken("IN NINETEEN OH FIVE CAFE", "In 1905, café");
    expect(words.map(({ spoken }) => spoken)).toEqual([undefined, "nineteen oh five", "cafe"]);
  });

  test.each([
    ["☃", "SNOWMAN"],
    ["25", "A QUARTER"],
    ["東京", "TOKYO"],
    ["Москва", "MOSKVA"],
  ])("%s gets the time of %s, and is marked", (written, spoken) => {
    const { words, spikes } = alignSpoken(`PAY ${spoken} NOW`, `pay ${written} now`);
    expectAround(words, [spikes[0], { start: spikes[1].start, end: spikes.at(-2).end }, spikes.at(-1)]);
    expect(words.map(({ estimated }) => estimated)).toEqual([undefined, true, undefined]);
  });

  test("what is not meant to be said is kept, and is no cause for a warning", () => {
    const { words, spikes, codes, segments } = alignSpoken("GOOD DAY", "[door slams] Good — 🙂 day");
    expect(words.map(({ word }) => word)).toEqual(["[door", "slams]", "Good", "—", "🙂", "day"]);
    expectAround([words[2], words[5]], spikes);
    expect([codes, segments[0].score]).toEqual([[], 1]);
  });

  test("a script without spaces is cut into words and sentences", () => {
    const vocabulary = Vocabulary.from(["<pad>", ..."我们今天学习中文你好二十五"]);
    const { segments, spikes, words } = alignSpoken(
      "我们 今天 学习 中文 1 你好 二十五",
      "我们今天学习中文。你好，25！",
      { vocabulary, language: "zh" },
    );
    expect(segments.map(({ text }) => text)).toEqual(["我们今天学习中文。", "你好，25！"]);
    expect(words.map(({ word }) => word)).toEqual(["我们", "今天", "学习", "中文。", "你好，", "25！"]);
    expectAround(words, spikes);
  });

  test.each([
    [
      'Dr. No met J. R. Hart. "Why?" he asked. It\nwraps.\n\nA title\n\nEnd',
      ["Dr. No met J. R. Hart.", '"Why?" he asked.', "It wraps.", "A title", "End"],
    ],
    ["\ufeffONE LINE\r\nAND ANOTHER\r\n", ["ONE LINE", "AND ANOTHER"]],
    ["See No. 5 there.[1] [sighs] 10:30 -> we met.", ["See No. 5 there.[1]", "[sighs] 10:30 -> we met."]],
    ["很好。iPhone也好。", ["很好。", "iPhone也好。"]],
    ["all small. even so", ["all small.", "even so"]],
    ["« Oui ! » Non.", ["« Oui ! »", "Non."]],
  ])("the sentences of %j", (text, sentences) => {
    expect(alignSpoken("A 5", text).segments.map(({ text }) => text)).toEqual(sentences);
  });

  test("any text comes back whole and in order, within the audio", () => {
    const check = (text, seed) => {
      const given = text.split(/\s+/).filter(Boolean);
      fc.pre(given.length > 0);
      const { words, duration } = alignSpoken(`${babble(5, seed + 1).join(" ")} 20`, text);
      expect(words.map(({ word }) => word).join("")).toBe(given.join(""));
      const times = [0, ...words.flatMap(({ start, end }) => [start, end]), duration];
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      expect(words.every(({ score }) => score >= 0 && score <= 1)).toBe(true);
    };
    const units = fc.oneof(
      fc.constantFrom(..."  eta.,:$%019[]-\n", "th", "EE "),
      fc.string({ unit: "grapheme", maxLength: 1 }),
    );
    fc.assert(fc.property(fc.string({ unit: units, maxLength: 40, size: "max" }), fc.nat(1000), check), {
      seed: 2,
      numRuns: 300,
    });
  });
});

describe("a text that does not quite match", () => {
  const [first, second] = ["THE FIRST SENTENCE IS SPOKEN", "THE LAST ONE IS SPOKEN TOO"];

  test("an unspoken sentence scores 0, and its neighbours keep their times", () => {
    const speech = `${first} 0.3 ${second}`;
    const clean = alignSpoken(speech, `${first}. ${second}.`);
    const { segments, warnings } = alignSpoken(speech, `${first}. The middle one is never said by anybody. ${second}.`);
    expect([segments[0], segments[2]]).toEqual(clean.segments);
    expect(segments[1].words.every(({ score, estimated, start, end }) => score === 0 && estimated && end > start)).toBe(
      true,
    );
    expect(warnings).toMatchObject([{ code: "UNSPOKEN_TEXT", start: segments[1].start, end: segments[1].end }]);
  });

  test("speech that the text lacks is left out, and pointed at", () => {
    const { words, spikes, warnings } = alignSpoken(
      `THIS IS THE INTRODUCTION ${first} AN ASIDE HERE ${second}`,
      `${first}. ${second}.`,
    );
    expectAround(words, [...spikes.slice(4, 9), ...spikes.slice(12)]);
    expect(warnings.map(({ code }) => code)).toEqual(["UNMATCHED_AUDIO", "UNMATCHED_AUDIO"]);
    expectClose([warnings[1].start, warnings[1].end], [spikes[9].start, spikes[11].end], 1e-3);
  });

  test("a misrecognised name keeps its place, with a low score", () => {
    const { words, spikes, codes } = alignSpoken(`${first} SHIVAWN ${second}`, `${first} Siobhan ${second}`);
    expectAround(words, spikes);
    expect(codes).toEqual(["LOW_SCORE"]);
  });

  test("a number that is not said, or is said as another, is pointed at", () => {
    expect(alignSpoken(`${first} 1`, `${first}. 1999`).codes).toEqual(["UNSPOKEN_TEXT"]);
    expect(alignSpoken(`${first} ELEVEN ${second}`, `${first} 2 ${second}`).codes).toEqual(["LOW_SCORE"]);
  });

  test("a text of other audio, or of silence, has a warning of its own", () => {
    expect(alignSpoken(`${first} ${second}`, "Quite different words belong with another recording.").codes).toEqual([
      "TEXT_MISMATCH",
    ]);
    expect(alignSpoken(`${first} ${second}`, "Thank one.").codes).toEqual(["TEXT_MISMATCH"]);
    expect(alignSpoken("5", first).codes).toEqual(["TEXT_MISMATCH"]);
    expect(alignSpoken(babble(3000, 1).join(" "), babble(3000, 2).join(" ")).codes).toEqual(["TEXT_MISMATCH"]);
  });

  test("what cannot be aligned at all is named", () => {
    expect(() => alignLogits(new Float32Array(3 * LETTERS.size), "hello", OPTIONS)).toThrow(
      failure("BAD_TEXT", /audio is too short.* 3 frames.* 5 letters/),
    );
    expect(() => alignSpoken("A", " \n")).toThrow(failure("BAD_TEXT", /no words/));
    expect(() => alignSpoken("A", "a".repeat(20_000_001))).toThrow(failure("BAD_TEXT", /more than/));
    expect(() => alignSpoken("A", "a", { language: "English" })).toThrow(failure("INVALID_ARGUMENT", /tag/));
  });
});

describe("long recordings", () => {
  test("on a text that matches, words lie where forcedAlign's exact search puts them", () => {
    const text = babble(3000, 3).join(" ");
    const { exact, words } = scope(() => {
      const clean = tensor(speak(text).logits).reshape([1, -1, LETTERS.size]);
      // Enough noise that greedy decoding gets some letters wrong.
      const logits = clean.add(randn(clean.shape, { seed: 1 }).mul(2.4));
      return {
        exact: forcedAlign(logits, [LETTERS.encode(text)])[0].spans,
        words: wordsOf(alignLogits(logits, text, OPTIONS)),
      };
    });
    const spikes = [{ start: exact[0].start }];
    exact.forEach(({ token, end }, index) => {
      if (token === 1) spikes.push({ start: exact[index + 1].start });
      else spikes.at(-1).end = end;
    });
    const boundaries = new Boundaries();
    const seconds = spikes.map(({ start, end }) => ({ start: start * FRAME_SECONDS, end: end * FRAME_SECONDS }));
    const expected = seconds.map((own, index) =>
      boundaries.refine(own, seconds[index - 1], seconds[index + 1], Infinity),
    );
    const errors = words.flatMap(({ start, end }, index) =>
      [start - expected[index].start, end - expected[index].end].map(Math.abs),
    );
    // They differ where noise makes a letter uncertain, since align caps the cost of a frame.
    expect(errors.filter((error) => error > 0.0015).length).toBeLessThan(0.03 * errors.length);
    expect(errors.reduce((total, error) => total + error) / errors.length).toBeLessThan(0.001);
  });

  test.each([2, 3.5])("with noise of %f, cutting at anchors gives the path of the uncut search", (noise) => {
    const words = babble(700, 10);
    const speech = [...words.slice(0, 200), ...babble(40, 11), ...words.slice(200, 400), ...words.slice(430)];
    const [emissions, pronouncer] = [new Emissions(LETTERS), new Pronouncer(LETTERS)];
    scope(() => {
      const clean = tensor(speak(speech.join(" ")).logits).reshape([-1, LETTERS.size]);
      emissions.push(clean.add(randn(clean.shape, { seed: 2 }).mul(noise)));
    });
    const targets = words.map((word) => ({
      parts: pronouncer.read(word),
      labels: LETTERS.encode(word),
      letterCount: word.length,
      startsPassage: false,
    }));
    const search = new Search(targets, emissions);
    expect([...search.run()].length).toBeGreaterThan(5);
    const uncut = new Lattice(new FrameCosts(emissions), targets, 0, words.length).place(0, emissions.frameCount);
    expect(search.placements).toEqual(words.map((_, word) => uncut.get(word)));
  });

  test("minutes of other speech and pages of unspoken text drag nothing", () => {
    const [a, b, c] = [4, 5, 6].map((seed) => babble(600, seed));
    const { words, spikes, codes } = alignSpoken(
      [...babble(900, 7), ...a, ...c].join(" "),
      [a, b, c].map((part) => part.join(" ")).join(".\n\n"),
    );
    expectAround([...words.slice(0, 600), ...words.slice(1200)], spikes.slice(900));
    expect(codes).toEqual(["UNMATCHED_AUDIO", "UNSPOKEN_TEXT"]);
  });

  test("a text that repeats itself, and so has no anchors, is followed too", () => {
    const text = `${babble(30, 8).join(" ")} `.repeat(60).trim();
    const { words, spikes } = alignSpoken(`${babble(200, 9).join(" ")} ${text}`, text);
    expectAround(words, spikes.slice(200));
  });
});

describe("the edges of a word", () => {
  test("no word swallows a pause", () => {
    const { words, spikes } = alignSpoken("3 HELLO 3 AGAIN 3", "hello again");
    expectAround(words, spikes);
  });

  test("words that run on share a boundary", () => {
    const [first, second] = alignSpoken("RUN ON", "run on").words;
    expect(first.end).toBe(second.start);
  });

  test.each([0, 0.003])("with the audio, a word lasts as long as its sound, over noise of %f", (noise) => {
    const loudness = new Loudness(16_000);
    loudness.push(
      Float32Array.from({ length: 64_000 }, (_, i) => 0.1 + Math.sin(i) * (i >= 8000 && i < 20_000 ? 0.3 : noise)),
    );
    expect(new Boundaries(loudness).refine({ start: 0.62, end: 1 }, undefined, undefined, 4)).toEqual({
      start: 0.5,
      end: 1.25,
    });
  });
});
