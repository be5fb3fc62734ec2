import { readdirSync } from "node:fs";
import { engineMemory, loadModel, transcribe } from "ossicle";
import { encodeWav, readAudio } from "ossicle/audio";
import { expect, test } from "vitest";
import { SAMPLE, TINY_MODEL } from "../support/files.ts";

const [ROUNDS, AT_ONCE] = [20, 50];
const { samples, sampleRate } = await readAudio(SAMPLE);
const SOURCES = Array.from({ length: AT_ONCE }, (_, index) => {
  const audio = { samples: samples.subarray(index * 997, 16_000 + index * 1999), sampleRate };
  return [audio, encodeWav(audio), SAMPLE][index % 3];
});

test("1,000 transcriptions, fifty at a time and some cancelled, equal those made one by one, in flat memory", async () => {
  using model = await loadModel(TINY_MODEL);
  const expected = [];
  for (const source of SOURCES) expected.push(await transcribe(source, { model }));
  const [{ liveBytes }, openFiles] = [await engineMemory(), readdirSync("/proc/self/fd").length];
  const resident = [];
  let cancelled = 0;

  for (let round = 0; round < ROUNDS; round++) {
    const runs = SOURCES.map(async (source, index) => {
      const controller = new AbortController();
      const fate = (round + index) % 10;
      if (fate === 0) setTimeout(() => controller.abort(), index);
      const onProgress = () => fate === 1 && controller.abort();
      const result = await transcribe(source, { model, signal: controller.signal, onProgress }).catch(
        ({ code }) => code,
      );
      if (fate < 2 && result === "CANCELLED") cancelled++;
      else expect(result).toEqual(expected[index]);
    });
    await Promise.all(runs);
    resident.push(process.memoryUsage.rss());
  }

  expect(cancelled).toBeGreaterThanOrEqual(100);
  await expect.poll(async () => (await engineMemory()).liveBytes).toBe(liveBytes);
  await expect.poll(() => readdirSync("/proc/self/fd").length).toBeLessThanOrEqual(openFiles);
  // Garbage comes and goes, so the lowest points are compared. Keeping each task's audio would add 100 MB.
  expect(Math.min(...resident.slice(-5)) - Math.min(...resident.slice(5, 10))).toBeLessThan(40e6);
});
