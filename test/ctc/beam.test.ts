import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { decodeLogits } from "ossicle";
import { beamDecode, greedyDecode, loadNgram, Vocabulary } from "ossicle/ctc";
import { randn, scope, tensor, zeros } from "ossicle/tensor";
import { describe, expect, test } from "vitest";
import { expectClose, failure, scoped } from "../support/check.ts";
import { everyPath } from "../support/paths.ts";
import { babble, FRAME_SECONDS, LETTERS, speak, wordsOf } from "../support/speech.ts";

const ARPA = `\\data\\
ngram 1=6
ngram 2=3
ngram 3=1

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-2\t<unk>
-0.7\ta\t-0.25
-1.2\tab\t-0.125
-1.5\tb

\\2-grams:
-0.2\t<s> a\t-0.75
-0.3\ta b
-0.4\tab </s>

\\3-grams:
-0.1\t<s> a ab

\\end\\
`;
const load = (text) => loadNgram(typeof text === "string" ? Buffer.from(text) : text);
const unigrams = (entries) => load(`\\data\\\nngram 1=${entries.length}\n\\1-grams:\n${entries.join("\n")}\n\\end\\\n`);
const lm = await load(ARPA);

/** Each label sequence with the log of the sum over its paths, best first. */
function bruteForce(rows, classes, blank) {
  const totals = new Map();
  for (const { labels, score } of everyPath(rows, classes, blank))
    totals.set(`${labels}`, (totals.get(`${labels}`) ?? 0) + Math.exp(score));
  return Array.from(totals, ([key, total]) => ({ tokens: JSON.parse(`[${key}]`), score: Math.log(total) })).sort(
    (a, b) => b.score - a.score,
  );
}

/** Logits of `recognised`, in which the letters of `meant` are `gap` less likely where the two differ. */
function misrecognised(recognised, meant, gap) {
  const [first, second] = [recognised, meant].map((text) => speak(text).logits);
  return first.map((logit, index) => Math.max(logit, second[index] && second[index] - gap));
}
const decoded = (logits, options) =>
  decodeLogits(logits, { vocabulary: LETTERS, frameSeconds: FRAME_SECONDS, ...options });

describe("the search", () => {
  test("unpruned, it equals a sum over every path", () => {
    const check = (lengths, classes, seed) => {
      const [blank, logits] = [seed % classes, randn([classes, 6, lengths.length], { seed }).mul(2).permute([2, 1, 0])];
      beamDecode(logits, { blank, lengths, beam: 2000, nBest: 2000 }).forEach((results, item) => {
        const expected = bruteForce(logits.toArray()[item].slice(0, lengths[item]), classes, blank);
        expectClose(
          results.map(({ score }) => score),
          expected.map(({ score }) => score),
          1e-5,
        );
        expect(results.slice(0, 5).map(({ tokens }) => tokens)).toEqual(
          expected.slice(0, 5).map(({ tokens }) => tokens),
        );
        expect(results.every(({ frames }) => frames.every((frame, index) => frame > (frames[index - 1] ?? -1)))).toBe(
          true,
        );
      });
    };
    fc.assert(
      fc.property(
        fc.array(fc.nat(6), { minLength: 1, maxLength: 2 }),
        fc.integer({ min: 2, max: 4 }),
        fc.nat(),
        scoped(check),
      ),
      { seed: 1, numRuns: 40 },
    );
  });

  test("pruned, it equals the textbook's search", () => {
    function textbook(rows, width) {
      let beam = [["", [1, 0]]];
      for (const row of rows) {
        const next = new Map();
        const add = (text, kind, weight) =>
          next.set(
            text,
            (next.get(text) ?? [0, 0]).map((sum, own) => sum + (own === kind ? weight : 0)),
          );
        for (const [text, [blank, labelled]] of beam) {
          add(text, 0, (blank + labelled) * row[0]);
          if (text) add(text, 1, labelled * row[text.at(-1)]);
          for (let label = 1; label < row.length; label++)
            add(text + label, 1, (text.endsWith(label) ? blank : blank + labelled) * row[label]);
        }
        beam = [...next].sort(([, a], [, b]) => b[0] + b[1] - a[0] - a[1]).slice(0, width);
      }
      return beam.map(([text, [blank, labelled]]) => ({ text, score: Math.log(blank + labelled) }));
    }
    const check = (beam, seed) => {
      const logits = randn([1, 60, 4], { seed, dtype: "float64" }).mul(2);
      const [[results], expected] = [
        beamDecode(logits, { beam, nBest: beam }),
        textbook(logits.softmax(-1).toArray()[0], beam),
      ];
      expect(results.map(({ tokens }) => tokens.join(""))).toEqual(expected.map(({ text }) => text));
      expectClose(
        results.map(({ score }) => score),
        expected.map(({ score }) => score),
        1e-9,
      );
    };
    fc.assert(fc.property(fc.integer({ min: 1, max: 12 }), fc.nat(), scoped(check)), { seed: 2, numRuns: 60 });
  });

  test(
    "it finds a label that no single frame favours",
    scoped(() => {
      const logits = tensor([
        [
          [0.6, 0.4],
          [0.6, 0.4],
        ],
      ]).log();
      const [[best]] = beamDecode(logits, { vocabulary: Vocabulary.from(["_", "a"]) });
      expect([greedyDecode(logits)[0].tokens, best.text]).toEqual([[], "a"]);
      expectClose([Math.exp(best.score)], [0.64], 1e-6);
    }),
  );

  test(
    "a beam may be wider than the vocabulary, and the audio too long for a float's range",
    scoped(() => {
      const [results] = beamDecode(randn([1, 2000, 32], { seed: 1 }), { beam: 100, nBest: 100 });
      expect(new Set(results.map(({ tokens }) => `${tokens}`)).size).toBe(100);
      expect(results.every(({ score }) => score < -1000 && score > -7000)).toBe(true);
    }),
  );

  test(
    "words get the frames of their spikes",
    scoped(() => {
      const { logits, spikes } = speak("GOOD 1 BOOK");
      const [[{ words }]] = beamDecode(tensor(logits).reshape([1, -1, LETTERS.size]), { vocabulary: LETTERS });
      expect(words).toEqual(
        spikes.map(({ word, start, end }) => ({ word, start: Math.round(start * 50), end: Math.round(end * 50) })),
      );
    }),
  );

  test("on clear speech of any length, a transcript is the greedy one", () => {
    const { logits } = speak(`${babble(200, 1).join(" 0.4 ")} ${babble(200, 2).join(" ")}`);
    expect(decoded(logits, { beam: 8 })).toEqual(decoded(logits));
  });

  test(
    "bad options are named",
    scoped(() => {
      const refuses = (options, message, code = "INVALID_ARGUMENT") =>
        expect(() => beamDecode(zeros([1, 2, 29]), options)).toThrow(failure(code, message));
      refuses({ beam: 0 }, /beam/);
      refuses({ lm }, /vocabulary/);
      refuses({ lm: "words.arpa", vocabulary: LETTERS }, /loadNgram/);
      refuses({ hotwords: "Oslo", vocabulary: LETTERS }, /array/);
      refuses({ hotwords: ["R2D2"], vocabulary: LETTERS }, /"R2D2" has "2"/);
      refuses({ vocabulary: LETTERS, blank: 2 }, /the vocabulary's/);
      refuses({ lmWeight: NaN }, /lmWeight/);
      refuses({ vocabulary: Vocabulary.from(["_", "a"]) }, /29 classes/, "SHAPE_MISMATCH");
      expect(() =>
        beamDecode(
          tensor([
            [
              [0, 0],
              [0, NaN],
            ],
          ]),
        ),
      ).toThrow(failure("INVALID_ARGUMENT", /frame 1/));
    }),
  );
});

describe("a language model and hotwords", () => {
  test("unpruned, a text of known words scores its paths, its weighted probability and its bonus", () => {
    const vocabulary = Vocabulary.from(["_", "|", "A", "B"]);
    const check = (seed) => {
      const logits = randn([1, 5, 4], { seed });
      const [results] = beamDecode(logits, { vocabulary, lm, lmWeight: 0.7, wordBonus: 0.3, beam: 1000, nBest: 1000 });
      for (const { tokens, score } of bruteForce(logits.toArray()[0], 4, 0)) {
        const words = vocabulary.decode(tokens).toLowerCase().split(" ").filter(Boolean);
        if (!words.every((word) => ["a", "b", "ab"].includes(word))) continue;
        const bias = 0.7 * Math.LN10 * lm.score(words, { end: true }).reduce((a, b) => a + b) + 0.3 * words.length;
        expectClose([results.find((result) => `${result.tokens}` === `${tokens}`).score], [score + bias], 1e-5);
      }
    };
    fc.assert(fc.property(fc.nat(), scoped(check)), { seed: 3, numRuns: 10 });
  });

  test("both apply to a vocabulary of capitals, and a hotword need not be in the model", async () => {
    const small = await unigrams(["-1 the", "-1 cat", "-4 kat", "-1 in", "-3 <unk>"]);
    const logits = misrecognised("THE KAT IN OSLA", "THE CAT IN OSLO", 2);
    expect(decoded(logits, { beam: 100 }).text).toBe("THE KAT IN OSLA");
    expect(decoded(logits, { lm: small }).text).toBe("THE CAT IN OSLA");
    expect(decoded(logits, { hotwords: ["Oslo"] }).text).toBe("THE KAT IN OSLO");
    expect(decoded(logits, { lm: small, hotwords: ["Oslo"] }).text).toBe("THE CAT IN OSLO");
  });

  test.each([
    ["NEW YORG", "NEW YORK", ["New York"], "NEW YORK"],
    ["OLD YORG", "OLD YORK", ["New York"], "OLD YORG"],
    ["NEW NEW YORG CITY", "NEW NEW YORK CITY", ["new york", "new york state"], "NEW NEW YORK CITY"],
    ["OSLAVIA", "OSLOVIA", ["Oslo"], "OSLAVIA"],
    ["KOSLA", "KOSLO", ["Oslo"], "KOSLA"],
    [
      "THE BUSINESS MACHINE IS ON",
      "THE BUSINESS MACHINE IS ON",
      ["the business machines corporation"],
      "THE BUSINESS MACHINE IS ON",
    ],
    ["MALMA", "MALMO", ["Malmö"], "MALMO"],
  ])("%s, nearly %s, with the hotwords %j is %s", (recognised, meant, hotwords, text) => {
    const logits = misrecognised(recognised, meant, 3);
    expect([decoded(logits).text, decoded(logits, { hotwords }).text]).toEqual([recognised, text]);
  });

  test("the look-ahead keeps a hotword in the narrowest beam until it is complete", () => {
    const logits = misrecognised("ASLO", "OSLO", 0.5);
    expect([[], ["Oslo"]].map((hotwords) => decoded(logits, { beam: 1, hotwords }).text)).toEqual(["ASLO", "OSLO"]);
  });

  test.each([
    ["pays for its rarity and for each letter", -3, [], -3 - Math.log10(2) - 4 * 0.5],
    ["pays neither if it is a hotword", -3, ["Oslo"], -3],
    ["is possible in a closed vocabulary", -99, ["Oslo"], -7],
  ])("an out-of-vocabulary word %s", async (_, unknown, hotwords, log10) => {
    const small = await unigrams(["-1 the", `${unknown} <unk>`]);
    const options = {
      vocabulary: LETTERS,
      lm: small,
      lmWeight: 1 / Math.LN10,
      wordBonus: 0,
      hotwords,
      hotwordWeight: 0,
    };
    const [[best]] = scope(() => beamDecode(tensor(speak("OSLO").logits).reshape([1, -1, LETTERS.size]), options));
    expect([best.text, best.score]).toEqual(["OSLO", expect.closeTo(log10, 1)]);
  });

  test("a hotword that is not said leaves a transcript as greedy decoding has it", () => {
    const logits = scope(() => randn([300, LETTERS.size], { seed: 5 }).mul(3).data());
    expect(decoded(logits, { hotwords: ["qqqq"], hotwordWeight: 0.01 }).text).toBe(decoded(logits).text);
    expect(decoded(logits, { beam: 100 }).text).not.toBe(decoded(logits).text);
  });

  test(
    "a hotword earns its weight for each letter, and the start of one nothing",
    scoped(() => {
      const scoreOf = (text, hotwords) =>
        beamDecode(tensor(speak(text).logits).reshape([1, -1, 29]), {
          vocabulary: LETTERS,
          hotwords,
          hotwordWeight: 2,
        })[0][0].score;
      expectClose([scoreOf("TO OSLO", ["oslo"]), scoreOf("TO OSL", ["oslo"])], [8, 0], 0.02);
    }),
  );

  test("without a delimiter each token is a word, with times of its own", async () => {
    const vocabulary = Vocabulary.from(["<pad>", "他", "她", "好"]);
    const logits = [
      [0, 9, 8, 0],
      [9, 0, 0, 0],
      [0, 0, 0, 9],
    ];
    const transcript = decoded(logits, { vocabulary, lm: await unigrams(["-3 他", "-1 她", "-1 好"]) });
    expect(decoded(logits, { vocabulary }).text).toBe("他好");
    expect([transcript.text, wordsOf(transcript).length]).toEqual(["她好", 2]);
    expect(decoded(logits, { vocabulary, hotwords: ["她好"] }).text).toBe("她好");
    expect(scope(() => beamDecode(tensor([logits]), { vocabulary })[0][0].words.length)).toBe(2);
  });

  test("the score is right at any weight", () => {
    const logits = speak("THE CAT").logits.map((logit) => logit || -Infinity);
    const options = { vocabulary: LETTERS, hotwords: ["the cats"], hotwordWeight: 1000 };
    const [[best]] = scope(() => beamDecode(tensor(logits).reshape([1, -1, 29]), options));
    expectClose([best.score], [0], 1e-6);
  });
});

describe("ARPA files", () => {
  test("a word scores its longest n-gram and the back-offs on the way there", () => {
    expect([lm.order, lm.size]).toEqual([3, 10]);
    expectClose(lm.score(["a", "ab"], { end: true }), [-0.2, -0.1, -0.4], 1e-6);
    expectClose(lm.score(["a", "b", "zebra"]), [-0.2, -0.75 - 0.3, -2], 1e-6);
    expectClose(lm.score(["a", "ab", "a"], { start: false }), [-0.7, -0.25 - 1.2, -0.125 - 0.7], 1e-6);
  });

  test("any model scores as the definition says, however many of its n-grams lack their shorter ends", async () => {
    const ngram = fc.array(fc.constantFrom(..."abcd"), { minLength: 2, maxLength: 5 }).map((words) => words.join(" "));
    const check = async (longer, words) => {
      const listed = new Map(
        [..."abcd", ...longer].map((key, index) => [key, [-1 - index / 8, key.length < 9 ? -index / 16 : 0]]),
      );
      const sections = [1, 2, 3, 4, 5].map((order) =>
        [...listed].filter(([key]) => key.length === 2 * order - 1).map(([key, [p, b]]) => `${p} ${key} ${b}\n`),
      );
      const header = sections.map(({ length }, index) => `ngram ${index + 1}=${length}\n`).join("");
      const model = await load(
        `\\data\\\n${header}${sections.map((lines, index) => `\\${index + 1}-grams:\n${lines.join("")}`).join("")}\\end\\`,
      );
      const score = (run) =>
        listed.get(run.join(" "))?.[0] ?? (listed.get(run.slice(0, -1).join(" "))?.[1] ?? 0) + score(run.slice(1));
      expectClose(
        model.score(words),
        words.map((_, index) => score(words.slice(Math.max(index - 4, 0), index + 1))),
        1e-5,
      );
    };
    await fc.assert(
      fc.asyncProperty(
        fc.uniqueArray(ngram, { maxLength: 150, size: "max" }),
        fc.array(fc.constantFrom(..."abcd"), { minLength: 20 }),
        check,
      ),
      { seed: 4, numRuns: 50 },
    );
  });

  test.each([
    ["gzipped", gzipSync(ARPA)],
    ["from Windows", `\ufeff${ARPA.replaceAll("\n", "\r\n")}`],
    [
      "with a comment, spaces and no last line end",
      `Made by a tool\n\n${ARPA.replaceAll("\t", "  ").replaceAll("=", " = ").trim()}`,
    ],
  ])("one that is %s gives the same", async (_, content) => {
    expect((await load(content)).score(["a", "ab", "b"])).toEqual(lm.score(["a", "ab", "b"]));
  });

  test.each([
    ["mmap lm http://kheafield.com/code format version 5\n\0", /KenLM binary. Give the ARPA file/],
    ["some other text", /not an ARPA/],
    [ARPA.slice(0, 150), /cut short|line/],
    [ARPA.replace("\\end\\", ""), /cut short/],
    [gzipSync(ARPA).subarray(0, 60), /not whole/],
    [ARPA.replace("2=3", "2=4"), /line 19 ends the 2-grams 1 short/],
    [ARPA.replace("2=3", "2=2"), /line 17 is one 2-gram more/],
    [ARPA.replace("2=3", "2=9000000000"), /limit/],
    [ARPA.replace("-0.3", "x"), /line 16 should be a log probability/],
    [ARPA.replace("a b", "a c"), /"c", which is not among the 1-grams/],
  ])("a bad one is refused by its fault (%#)", async (content, message) => {
    await expect(load(content)).rejects.toEqual(failure("BAD_LANGUAGE_MODEL", message));
  });
});
