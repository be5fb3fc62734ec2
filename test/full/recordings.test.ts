/** What people really record, with the real models. `npm run bench -- robustness` measures the same at length. */
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { detectSpeech, formatTranscript, loadModel, transcribe } from "ossicle";
import { afterAll, expect, test } from "vitest";
import { countErrors } from "../../dist/text/error-rate.js";
import { verbalize } from "../../dist/text/reading/verbalize.js";
import { expectClose } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { dataPath, SAMPLE, SAMPLE_TEXT, temporaryFolder, wavOf } from "../support/files.ts";
import { excerpt, joinParts, RATE, readClips, readSamples, runsOf, scaled, silence } from "../support/mixes.ts";
import { wordsOf } from "../support/speech.ts";

const models = {
  whisper: await loadModel("openai/whisper-base"),
  wav2vec2: await loadModel("facebook/wav2vec2-base-960h"),
};
afterAll(() => {
  for (const model of Object.values(models)) model.dispose();
});

async function clips(folder, pattern) {
  const found = await readClips(dataPath(""), folder, (name) => pattern.test(name));
  expect(found.length, `clips in ${folder} that match ${pattern}`).toBeGreaterThan(0);
  return found;
}

const sample = { samples: await readSamples(SAMPLE), text: SAMPLE_TEXT };
const jazz = await readSamples(dataPath("sounds/music-jazz.ogg"));
const [[german], [spanish], [english]] = await Promise.all(
  [/de-000/, /es-000/, /en-000/].map((pattern) => clips("languages", pattern)),
);

const transcribed = ({ samples }, options) =>
  transcribe({ samples, sampleRate: RATE }, { model: models.whisper, ...options });
async function expectWhole(recording, options) {
  const transcript = await transcribed(recording, options);
  expect(runsOf(recording, wordsOf(transcript)), transcript.text).toEqual([]);
  return transcript;
}

test.each(Object.keys(models))("%s loses and gains no words in hard mixes, and leaves noises alone", async (name) => {
  for (const clip of await clips("hard", /-2\.|quiet-speaker-3/)) await expectWhole(clip, { model: models[name] });
  const spoken = [];
  for (const clip of await clips("sounds", /./))
    if ((await transcribed(clip, { model: models[name] })).text) spoken.push(clip.name);
  expect(spoken.length, String(spoken)).toBeLessThanOrEqual(1);
});

test.each([121, 220])(
  "the 30 s from second %i of a chapter have as many words as wav2vec2 transcribes",
  async (from) => {
    const chapter = joinParts(await clips("librispeech", /^1089-134686/));
    const cut = { samples: chapter.samples.slice(from * RATE, (from + 30) * RATE) };
    const { text } = await transcribed(cut, { model: models.wav2vec2 });
    expect(text.split(" ").length).toBeGreaterThan(30);
    await expectWhole({ ...cut, text });
  },
);

test.each([
  ["a pause", silence(8)],
  ["music", excerpt(jazz, 8)],
])("the sentence after 8 s of %s is there", (_, between) => expectWhole(joinParts([sample, between, english])));

test("speech under music that is louder than it is there", async () => {
  const voice = joinParts([silence(3), { ...sample, ...excerpt(sample.samples, sample.samples.length / RATE) }]);
  const { samples: bed } = excerpt(jazz, voice.samples.length / RATE, 6);
  await expectWhole({ ...voice, samples: voice.samples.map((each, index) => each + bed[index]) });
});

test("a baby's crying before speech gets no words", async () => {
  const crying = excerpt(await readSamples(dataPath("sounds/baby-cry-1-187207-A.ogg")), 15);
  expect((await transcribed(joinParts([crying, sample]))).text).toBe(SAMPLE_TEXT);
});

test.each(["fire-crackling-1-17150-A", "clock-tick-1-21934-A"])("30 s of %s leave the language alone", async (name) => {
  const noise = excerpt(await readSamples(dataPath(`sounds/${name}.ogg`)), 30);
  expect(await transcribed(joinParts([noise, sample]))).toMatchObject({ text: SAMPLE_TEXT, language: "en" });
});

test("after 35 s of jazz, German is German, and the first cue starts with it", async () => {
  const transcript = await expectWhole(joinParts([excerpt(jazz, 35), german]));
  const [{ start }] = await detectSpeech({ samples: german.samples, sampleRate: RATE });
  const [, seconds, milliseconds] = /00:00:(\d+),(\d+) -->/.exec(formatTranscript(transcript, "srt"));
  expect(transcript.language).toBe("de");
  expectClose([Number(`${seconds}.${milliseconds}`)], [35 + start], 0.4);
});

test("languages in turn each come out in their own, unless the candidates leave one out", async () => {
  const recording = joinParts([german, english, spanish, english]);
  const languagesOf = ({ segments }) =>
    segments.map(({ language }) => language).filter((language, index, all) => language !== all[index - 1]);
  const transcript = await expectWhole(recording);
  expect(languagesOf(transcript)).toEqual(["de", "en", "es", "en"]);
  const { wordErrors, words } = countErrors(recording.text, verbalize(transcript.text));
  expect(wordErrors / words).toBeLessThan(0.2);
  const restricted = await transcribed(joinParts([german, spanish]), { language: "de,en" });
  expect(languagesOf(restricted).join(" ")).toMatch(/^de( en| de)*$/);
});

test("a translation is in English, and names the language that was spoken", async () => {
  const { text, language } = await transcribed(german, { translate: true });
  expect([text, language]).toEqual([expect.stringMatching(/\bthe\b.*Hong Kong/i), "de"]);
});

test("a meeting in which two words are said gets next to nothing", async () => {
  expect(wordsOf(await transcribed((await clips("meetings", /EN2001d/))[0])).length).toBeLessThanOrEqual(3);
});

test("a meeting on which the model loops has no phrase three times, and no cue that flashes by", async () => {
  const transcript = await transcribed((await clips("meetings", /EN2002a/))[0]);
  expect(transcript.text).not.toMatch(/((?:\S+ ){4,})\1\1/);
  expect(wordsOf(transcript).length).toBeGreaterThan(40);
  expect(formatTranscript(transcript, "srt")).not.toMatch(/(\d\d:\d\d,\d)\d\d --> \d\d:\1/);
});

test("hotwords spell the names of a meeting, and leave the rest", async () => {
  const [meeting] = await clips("meetings", /ES2003a/);
  const hotwords = ["Adam Duguid", "Ebenezer Ademesoye", "Real Reaction"];
  const [plain, { text }] = [await transcribed(meeting), await transcribed(meeting, { hotwords })];
  expect(hotwords.map((name) => [plain.text.includes(name), text.includes(name)])).toEqual(
    hotwords.map(() => [false, true]),
  );
  expect(countErrors(plain.text, text).wordErrors).toBeLessThan(12);
});

test("speech with one channel inverted is transcribed after a jingle in phase", async () => {
  const channels = [1, -1].map((sign) =>
    joinParts([excerpt(jazz, 3, 6), { samples: sample.samples.map((each) => sign * each) }]),
  );
  const wav = wavOf(
    channels.map(({ samples }) => samples),
    RATE,
  );
  expect((await transcribe(wav, { model: models.whisper })).text).toBe(SAMPLE_TEXT);
});

test("floats at the scale of 16-bit integers give the words", async () => {
  expect((await transcribed({ samples: scaled(sample.samples, 90.3) })).text).toBe(SAMPLE_TEXT);
});

test("with --align, a German file in a folder keeps its times and gets a warning", async () => {
  const cwd = temporaryFolder();
  cpSync(SAMPLE, join(cwd, "in/english.flac"));
  cpSync(dataPath(`languages/${german.name}`), join(cwd, "in/german.ogg"));
  const { status, stderr } = await ossicle(
    ["transcribe", "in", "--model", "openai/whisper-base", "--align", "--format", "json", "--output", "out"],
    { cwd },
  );
  expect([status, stderr]).toEqual([0, expect.stringMatching(/^in.german.ogg: 1 warning.\n.*--align-model.*\n$/)]);
  const { segments, warnings } = JSON.parse(readFileSync(join(cwd, "out/german.json"), "utf8"));
  expect([segments, warnings[0].code]).toEqual([(await transcribed(german)).segments, "NOT_ALIGNED"]);
});
