/** A contender that runs in a page. A call to it costs about a millisecond, for either runtime. */
import { relative } from "node:path";
import { build } from "vite";
import { launchChromium, openPage } from "../../test/support/chromium.ts";
import { cachedModel, serveFolders } from "../../test/support/static-site.ts";
import { peerPath, projectPath, workPath } from "../files.ts";
import type { Job, Name, PageCalls } from "./page/main.ts";
import { serve } from "./serve.ts";

declare const bench: PageCalls;

const name = process.argv[2] as Name;
const outDir = workPath(`page-${name}`);
await build({ root: projectPath("bench/runtimes/page"), logLevel: "error", build: { outDir, emptyOutDir: true } });
const folders: Record<string, string> = {
  "/model/": await cachedModel("facebook/wav2vec2-base-960h"),
  "/onnxruntime/": peerPath("node/node_modules/onnxruntime-web/dist"),
  "/peers/": peerPath(""),
  "/": outDir,
};
const site = await serveFolders(folders, { isolated: true });
const browser = await launchChromium();
// Playwright answers this signal by closing the browser, but leaves the process running.
process.once("SIGTERM", () => browser.close().then(() => process.exit()));
const { page } = await openPage(browser, site.url);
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
await browser.close();
site.close();
