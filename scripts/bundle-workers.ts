/**
 * Bundles each worker, since Node takes half a millisecond to resolve and link a module and the engine has over 200.
 * Names are kept, for stack traces. Packages stay external, and browsers' bundlers start from the unbundled modules.
 */
import { isAbsolute, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build, type Plugin } from "rolldown";

const inDist = (path: string): string => fileURLToPath(new URL(`../dist/${path}`, import.meta.url));
const WORKERS = { engine: "tasks/worker.js", pool: "cpu/pool-worker.js" };
const folder = inDist("bundles");

/** Keeps `import.meta.url` pointing at each module's original location. */
const keepModuleUrls: Plugin = {
  name: "keep-module-urls",
  transform(code, path) {
    const original = JSON.stringify(relative(folder, path).replaceAll("\\", "/"));
    return code.replaceAll("import.meta.url", `new URL(${original}, import.meta.url)`);
  },
};

// One build for each worker, since a shared build would split out common chunks.
for (const [index, [name, path]] of Object.entries(WORKERS).entries()) {
  await build({
    input: { [name]: inDist(path) },
    platform: "node",
    external: (specifier) => !/^[.#]/.test(specifier) && !isAbsolute(specifier),
    plugins: [keepModuleUrls],
    output: {
      dir: folder,
      cleanDir: index === 0,
      comments: false,
      minify: { compress: false, mangle: false },
      chunkFileNames: `${name}-[name].js`,
    },
  });
}
