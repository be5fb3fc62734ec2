/** Live transcription on real models. The benchmarks measure its delays. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { transcribe, transcribeLive } from "ossicle";
import { expect, test } from "vitest";
import { countErrors, normalisedWords } from "../../dist/text/error-rate.js";
import { verbalize } from "../../dist/text/reading/verbalize.js";
import { clipsOf, joined, SPEAKERS } from "../support/aligned.ts";
import { ossicle } from "../support/command.ts";
import { dataPath, ffmpeg, SAMPLE, temporaryFolder } from "../support/files.ts";
import { excerpt, joinParts, RATE, readClips, readSamples, silence } from "../support/mixes.ts";

/** By default it pushes at five times real time. */
async function finalsOf(samples, options, pieceSeconds = 1, intervalMs = 200) {
  const live = await transcribeLive({ sampleRate: RATE, ...options });
  let pushed = 0;
  const timer = setInterval(() => {
    live.push(samples.subarray(pushed, pushed + pieceSeconds * RATE));
    pushed += pieceSeconds * RATE;
    if (pushed < samples.length) return;
    clearInterval(timer);
    live.end();
  }, intervalMs);
  const finals = [];
  for await (const event of live) if (event.type === "final") finals.push(event);
  return { finals, text: finals.map(({ segment }) => segment.text).join(" ") };
}

const chapter = joined((await clipsOf(dataPath(""), SPEAKERS.heldOut)).slice(0, 5));

test.each([undefined, "openai/whisper-base", "facebook/wav2vec2-base-960h"])(
  "with the model %s, a minute of speech has about the errors of its file",
  async (model) => {
    const errorsOf = ({ text }) => countErrors(verbalize(chapter.text), verbalize(text)).wordErrors;
    const inFile = errorsOf(await transcribe({ samples: chapter.samples, sampleRate: RATE }, { model }));
    expect(errorsOf(await finalsOf(chapter.samples, { model }))).toBeLessThanOrEqual(
      inFile + 0.03 * chapter.words.length,
    );
  },
);

test("music gets no words, and each utterance has its own language", async () => {
  const [german] = await readClips(dataPath(""), "languages", (name) => name.startsWith("fleurs-de"));
  const music = await readSamples(
    dataPath(`sounds/${readdirSync(dataPath("sounds")).find((name) => name.startsWith("music"))}`),
  );
  const parts = [excerpt(music, 12), { samples: chapter.samples.subarray(0, 8 * RATE) }, silence(2), german];
  const segments = (await finalsOf(joinParts(parts).samples)).finals
    .map(({ segment }) => segment)
    .filter(({ text }) => text);
  expect(segments[0].start).toBeGreaterThan(11.5);
  expect(segments.map(({ language }) => language)).toEqual(segments.map(({ start }) => (start < 21 ? "en" : "de")));
  expect(segments.at(-1).start).toBeGreaterThan(22);
});

test("digits that are dictated with pauses are each written once", async () => {
  const parts = [];
  for (const [take, digit] of [7, 9, 2, 8, 3].entries())
    parts.push(silence(0.9), { samples: await readSamples(dataPath(`digits/train/${digit}_jackson_${5 + take}.wav`)) });
  const { text } = await finalsOf(joinParts([...parts, silence(1)]).samples, { language: "en" }, 0.1, 100);
  expect(normalisedWords(verbalize(text))).toEqual(["seven", "nine", "two", "eight", "three"]);
});

test.each(["mp3", "adts", "aiff"])("listen reads a stream of %s", async (format) => {
  const untagged = format === "mp3" ? ["-id3v2_version", "0"] : [];
  const path = join(temporaryFolder(), "audio");
  ffmpeg("-i", SAMPLE, ...untagged, "-f", format, path);
  const input = readFileSync(path).subarray(format === "aiff" ? 0 : 101);
  const { stdout, stderr } = await ossicle(["listen", "--model", "openai/whisper-tiny"], { input });
  expect(stdout, stderr).toMatch(/on your own computer/);
});
