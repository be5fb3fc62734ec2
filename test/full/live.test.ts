/** Live transcription on real models. The benchmarks measure its delays. */
import { readdirSync } from "node:fs";
import { transcribe, transcribeLive } from "ossicle";
import { expect, test } from "vitest";
import { countErrors } from "../../dist/text/error-rate.js";
import { verbalize } from "../../dist/text/reading/verbalize.js";
import { clipsOf, joined, SPEAKERS } from "../support/aligned.ts";
import { dataPath } from "../support/files.ts";
import { excerpt, joinParts, RATE, readClips, readSamples, silence } from "../support/mixes.ts";

/** Pushes a second at a time, at up to five times real time. */
async function finalsOf(samples, options) {
  const live = await transcribeLive({ sampleRate: RATE, ...options });
  let pushed = 0;
  const timer = setInterval(() => {
    live.push(samples.subarray(pushed, pushed + RATE));
    pushed += RATE;
    if (pushed < samples.length) return;
    clearInterval(timer);
    live.end();
  }, 200);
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
