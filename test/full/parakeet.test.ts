/** The default, with the real models. `npm run bench -- default` measures the same at length. */
import { transcribe } from "ossicle";
import { expect, test } from "vitest";
import { countErrors } from "../../dist/text/error-rate.js";
import { verbalize } from "../../dist/text/reading/verbalize.js";
import { boundaryErrors, clipsOf, joined, mean, recognised, SPEAKERS } from "../support/aligned.ts";
import { ossicle } from "../support/command.ts";
import { dataPath, SAMPLE, SAMPLE_TEXT } from "../support/files.ts";
import { excerpt, joinParts, RATE, readClips, readSamples, runsOf, silence } from "../support/mixes.ts";
import { wordsOf } from "../support/speech.ts";

const PARAKEET = "nvidia/parakeet-tdt-0.6b-v3";

const [[german], [spanish], [english], [korean]] = await Promise.all(
  ["de-000", "es-000", "en-000", "ko-"].map((part) =>
    readClips(dataPath(""), "languages", (name) => name.includes(part)),
  ),
);
const transcribed = ({ samples }, options) => transcribe({ samples, sampleRate: RATE }, options);

test.each(["auto", "float32", "int8"])(
  "with no model named, the command transcribes the sample in %s",
  async (precision) => {
    const { stdout, stderr } = await ossicle(["transcribe", SAMPLE, "--format", "json", "--precision", precision]);
    expect(JSON.parse(stdout), stderr).toMatchObject({ text: SAMPLE_TEXT, language: "en", model: PARAKEET });
  },
);

test("in a chapter, few words are wrong and their boundaries are within 40 ms", async () => {
  const recording = joined(await clipsOf(dataPath(""), SPEAKERS.heldOut));
  const transcript = await transcribed(recording);
  expect(countErrors(recording.text, verbalize(transcript.text)).wordErrors).toBeLessThan(
    0.03 * recording.words.length,
  );
  expect(mean(boundaryErrors(...recognised(wordsOf(transcript), recording.words)))).toBeLessThan(40);
});

test("languages in turn, between music and pauses, are whole and are named", async () => {
  const jazz = excerpt(await readSamples(dataPath("sounds/music-jazz.ogg")), 8);
  const recording = joinParts([german, jazz, english, silence(8), spanish]);
  const transcript = await transcribed(recording);
  expect(runsOf(recording, wordsOf(transcript)), transcript.text).toEqual([]);
  expect([...new Set(transcript.segments.map(({ language }) => language))]).toEqual(["de", "en", "es"]);
  expect(transcript.model).toBe(PARAKEET);
});

test("a few German words after English ones are not turned into English", async () => {
  const [first, second] = [english, german].map(({ samples }) => ({ samples: samples.slice(0, 7 * RATE) }));
  const { segments } = await transcribed(joinParts([first, silence(0.7), second, silence(0.7)]));
  expect(segments.at(-1)).toMatchObject({ language: "de", text: expect.stringContaining("Aussichten") });
});

test.each([undefined, "de,en"])("named, Parakeet warns of a language that it does not know (%s)", async (language) => {
  const { warnings } = await transcribed(korean, { model: PARAKEET, language });
  expect(warnings.map(({ code }) => code)).toContain("UNKNOWN_LANGUAGE");
});

test("with no model named, Korean goes to Whisper and comes out in Hangul", async () => {
  const { text, language, model } = await transcribed(korean);
  expect([language, model]).toEqual(["ko", "openai/whisper-large-v3-turbo"]);
  expect(text).toMatch(/^[\p{Script=Hangul}\s\p{P}\d]{10,}$/u);
});
