/** A contender that runs in a page. A call to it costs about a millisecond, for either runtime. */
import { relative } from "node:path";
import { peerPath } from "../files.ts";
import { openBenchPage } from "./open-page.ts";
import type { Job, Name, PageCalls } from "./page/main.ts";
import { serve } from "./serve.ts";

declare const bench: PageCalls;

const name = process.argv[2] as Name;
await using opened = await openBenchPage(name, "facebook/wav2vec2-base-960h");
const { page } = opened;
// Playwright answers this signal by closing the browser, but leaves the process running.
process.once("SIGTERM", () => opened[Symbol.asyncDispose]().then(() => process.exit()));
const version = await page.evaluate((runtime: Name) => bench.version(runtime), name);

await serve(version, {
  async wav2vec2({ input, precision }, threads) {
    const samples = `/peers/${relative(peerPath(""), input as string)}`;
    await page.evaluate((job: Job) => bench.prepare(job), { name, samples, threads, precision } as Job);
    return {
      run: () => page.evaluate(async () => void (await bench.run())),
      answer: async () => Float32Array.from(await page.evaluate(async () => [...(await bench.run())])),
    };
  },
});
