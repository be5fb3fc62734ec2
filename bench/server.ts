/** `ossicle serve` under load, against the command line on the same files. */
import { readdirSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { encodeWav } from "ossicle/audio";
import { median } from "../dist/core/arrays.js";
import { ossicle } from "../test/support/command.ts";
import { runLoad, textOfRequest } from "../test/support/load.ts";
import { joinParts, RATE, readClips, repeatedTo } from "../test/support/mixes.ts";
import { startServer } from "../test/support/server.ts";
import { dataPath, workPath } from "./files.ts";
import { THREADS } from "./race.ts";

const [REQUESTS, CONCURRENCY, GOOD_REQUESTS, ROUNDS] = [200, 50, 175, 3];
const settingsFor = (model: string): string[] => ["--model", model, "--threads", String(THREADS)];

async function timed<Result>(work: () => Promise<Result>): Promise<[seconds: number, result: Result]> {
  const start = performance.now();
  const result = await work();
  return [(performance.now() - start) / 1000, result];
}

/** The command's start, as measured on a file without speech, is not counted. */
export async function measureLoad(model: string): Promise<void> {
  const names = readdirSync(dataPath("librispeech")).filter((name) => name.endsWith(".flac"));
  const paths = names.slice(0, GOOD_REQUESTS).map((name) => dataPath(`librispeech/${name}`));
  writeFileSync(workPath("silence.wav"), encodeWav({ samples: new Float32Array(RATE), sampleRate: RATE }));
  const command = (files: string[]) => timed(() => ossicle(["transcribe", ...files, ...settingsFor(model), "--quiet"]));
  const server = await startServer(settingsFor(model));
  for (let round = 0; round < ROUNDS; round++) {
    const [[start], [whole, { stdout }]] = [await command([workPath("silence.wav")]), await command(paths)];
    const [seconds, answers] = await timed(() => runLoad(server, paths, REQUESTS, CONCURRENCY));
    const lines = new Set(stdout.split("\n"));
    const same = answers.filter(({ path, text }) => lines.has(`${path}\t${text}`)).length;
    const megabytes = (await server.metric("process_resident_memory_bytes")) / 1e6;
    console.log(
      `  command ${(whole - start).toFixed(1)} s, server ${seconds.toFixed(1)} s: ${((whole - start) / seconds).toFixed(2)}x; ` +
        `${same} of ${answers.length} texts equal; ${megabytes.toFixed(0)} MB resident`,
    );
  }
  await server.stop();
}

export async function measureBesideFile(): Promise<void> {
  const { samples } = joinParts(await readClips(dataPath(""), "librispeech"));
  const [clip, hour] = [5, 3600].map((seconds) => {
    const path = workPath(`served-${seconds}.wav`);
    writeFileSync(path, encodeWav({ samples: repeatedTo(samples, seconds * RATE), sampleRate: RATE }));
    return path;
  });
  for (const model of ["nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-base"]) {
    const server = await startServer(settingsFor(model));
    async function report(when: string): Promise<void> {
      const times: number[] = [];
      for (let round = 0; round < 15; round++) {
        await sleep(1000);
        times.push((await timed(() => textOfRequest(server.client, clip)))[0]);
      }
      console.log(
        `  ${model}, ${when}: median ${median(times).toFixed(2)} s, at most ${Math.max(...times).toFixed(2)} s`,
      );
    }
    await report("alone");
    let hasEnded = false;
    textOfRequest(server.client, hour)
      .catch(() => {})
      .then(() => {
        hasEnded = true;
      });
    await report("beside an hour");
    if (hasEnded) throw new Error("The long file ended too soon.");
    await server.stop();
  }
}
