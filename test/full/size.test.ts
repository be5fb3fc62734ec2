/** Our own code as Vite builds it for a browser: minified and gzipped, with other packages left out. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "vite";
import { expect, test } from "vitest";
import { projectPath, temporaryFolder } from "../support/files.ts";

const MAX_BYTES = 250_000;
const WORKERS = ["tasks/worker.js", "cpu/pool-worker.js"];

async function filesOf(input) {
  const external = (specifier) => /^[@a-z][^:]*$/.test(specifier);
  const { output } = await build({
    configFile: false,
    logLevel: "error",
    worker: { format: "es", rolldownOptions: { external } },
    build: { write: false, rolldownOptions: { input, preserveEntrySignatures: "strict", external } },
  });
  return output;
}

function gzipped(what, files) {
  const bytes = files.reduce((total, file) => total + gzipSync(file.code ?? file.source).length, 0);
  console.log(`${what}: ${bytes} bytes`);
  return bytes;
}

test("what a page downloads to transcribe and align, its workers included, is under 250 KB", async () => {
  const path = join(temporaryFolder(), "page.js");
  const index = JSON.stringify(projectPath("dist/entries/index.js"));
  writeFileSync(path, `export { align, formatTranscript, loadModel, transcribe } from ${index};`);
  // The page's thread loads on demand only the reader of containers, and the tensors that `model.logits` gives.
  // Every part of the workers counts, as an asset.
  const output = await filesOf(path);
  const loaded = new Set(output.filter(({ isEntry, type }) => isEntry || type === "asset"));
  for (const { imports = [] } of loaded)
    for (const file of output) if (imports.includes(file.fileName)) loaded.add(file);
  const files = [...loaded];
  expect(files.filter(({ fileName }) => fileName.includes("worker-"))).toHaveLength(WORKERS.length);
  expect(gzipped("A page that runs tasks", files)).toBeLessThan(MAX_BYTES);
});
