import type { Page } from "playwright-core";
import { build } from "vite";
import { launchChromium, openPage } from "../../test/support/chromium.ts";
import { cachedModel, serveFolders } from "../../test/support/static-site.ts";
import { peerPath, projectPath, workPath } from "../files.ts";

/** `page/` in Chromium, with threads, and with a hub model's files under `/model/`. */
export async function openBenchPage(name: string, model: string): Promise<{ page: Page } & AsyncDisposable> {
  const outDir = workPath(`page-${name}`);
  await build({ root: projectPath("bench/runtimes/page"), logLevel: "error", build: { outDir, emptyOutDir: true } });
  const folders: Record<string, string> = {
    "/model/": await cachedModel(model),
    "/onnxruntime/": peerPath("node/node_modules/onnxruntime-web/dist"),
    "/peers/": peerPath(""),
    "/": outDir,
  };
  const [site, browser] = [await serveFolders(folders, { isolated: true }), await launchChromium()];
  const { page } = await openPage(browser, site.url);
  return { page, [Symbol.asyncDispose]: () => browser.close().then(site.close) };
}
