import { expect, test } from "vitest";
import { PassageEncoder } from "../../dist/tasks/transcribe/batcher.js";
import { LanguageSplitter } from "../../dist/tasks/transcribe/language-splitter.js";

const UTTERANCES = [0, 4, 6].map((start, index) => ({ start, end: [4, 6, 10][index] }));
const sureOf = (language) => new Map(["sw", "en", "ru"].map((code) => [code, code === language ? 0 : -12]));

test.each([
  ["en", ["sw", "en", "sw"]],
  ["ru", ["sw"]],
])("2 s that seem English amid Swahili, and %s by themselves, give the runs %j", async (alone, expected) => {
  const passage = {
    pauses: [],
    utterancesIn: () => UTTERANCES,
    secondsOfSpeechIn: ({ start, end }) => end - start,
    samplesOf: () => new Float32Array(),
  };
  const recognizer = { encode: async () => ({ languages: { whole: sureOf(alone) }, [Symbol.dispose]() {} }) };
  const languages = { whole: sureOf("sw"), utterances: ["sw", "en", "sw"].map(sureOf) };
  const { spans } = await new LanguageSplitter(recognizer).split(
    new PassageEncoder(recognizer),
    { languages },
    passage,
    { start: 0, end: 10 },
  );
  expect(spans.map(({ language }) => language ?? "sw")).toEqual(expected);
});
