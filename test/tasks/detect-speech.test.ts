import { detectSpeech, engineMemory } from "ossicle";
import { encodeWav, readAudio } from "ossicle/audio";
import { expect, test } from "vitest";
import { VadDetector } from "../../dist/models/vad/detector.js";
import { expectClose, failure } from "../support/check.ts";
import { SAMPLE, wavOf } from "../support/files.ts";
import { joinParts, RATE, scaled, silence } from "../support/mixes.ts";
import { Random } from "../support/random.ts";

const speech = await readAudio(SAMPLE);
const random = new Random(1);
const hiss = { samples: silence(10).samples.map(() => random.uniform(-0.1, 0.1)) };
const tone = { samples: silence(3).samples.map((_, index) => 0.5 * Math.sin(0.17 * index)) };
/** Where wav2vec2 aligns the sample's first and last word. */
const [START, END] = [0.15, 7.66];
const edgesOf = (spans) => [spans[0].start, spans.at(-1).end];

test.each([0, -40, 90])("speech is found between hiss, a tone and silence, at %i dB", async (decibels) => {
  const { samples } = joinParts([hiss, tone, speech, silence(20), hiss]);
  const spans = await detectSpeech({ samples: scaled(samples, decibels), sampleRate: RATE });
  expectClose(edgesOf(spans), [13 + START, 13 + END], 0.25);
  expect(spans.reduce((total, { start, end }) => total + end - start, 0)).toBeGreaterThan(6.5);
  expect((await engineMemory()).liveBytes).toBe(0);
});

test.each([8000, 11_025, 48_000])(
  "it is found at %i Hz, in a file and by a model's own detector",
  async (sampleRate) => {
    const audio = await readAudio(SAMPLE, { sampleRate });
    expectClose(edgesOf(await detectSpeech(encodeWav(audio))), [START, END], 0.25);
    const detector = new VadDetector(sampleRate);
    const frames = [...detector.push(audio.samples), ...detector.finish()];
    expectClose([frames.length, frames.findIndex((each) => each > 0.5)], [speech.samples.length / 320, START * 50], 8);
  },
);

test("a frame's probability does not depend on where the blocks fall", () => {
  const probabilitiesAfter = (seconds) => {
    const detector = new VadDetector(RATE);
    const { samples } = joinParts([silence(seconds), speech, speech, speech]);
    return [...detector.push(samples), ...detector.finish()].slice(seconds * 50);
  };
  expectClose(probabilitiesAfter(13), probabilitiesAfter(6), 1e-4);
});

test("speech with one channel inverted is found after a loud tone in phase", async () => {
  const [left, right] = [1, -1].map(
    (sign) => joinParts([tone, { samples: speech.samples.map((sample) => 0.05 * sign * sample) }]).samples,
  );
  expectClose(edgesOf(await detectSpeech(wavOf([left, right], RATE))), [3 + START, 3 + END], 0.25);
});

test("no samples give no spans, and an unknown option is refused", async () => {
  expect(await detectSpeech({ samples: new Float32Array(), sampleRate: RATE })).toEqual([]);
  await expect(detectSpeech(SAMPLE, { model: "x" })).rejects.toEqual(failure("INVALID_ARGUMENT", /model/));
});
