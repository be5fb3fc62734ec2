/** The package as a stranger gets it, in an empty folder. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";
import { projectPath, SAMPLE, SAMPLE_TEXT, temporaryFolder } from "../support/files.ts";

// The default takes seconds to load, and this runs 16 times.
const MODEL = "openai/whisper-base";
const PROGRAM = `import { transcribe } from "ossicle";
import { tensor } from "ossicle/tensor";
console.log((await transcribe("welcome.flac", { model: "${MODEL}" })).text, tensor([1, 2]).sum().item());`;
const NODES = { "this Node": dirname(process.execPath), "the newest LTS": projectPath(".peers/node-lts/bin") };

/** Without what `npm run` adds, which points into this project. */
function run(cwd, [program, ...options], { node = NODES["this Node"], ...env } = {}) {
  const outer = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_registry)/.test(name));
  const paths = process.env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules"));
  const settings = { ...Object.fromEntries(outer), PATH: [node, ...paths].join(delimiter), ...env };
  return execFileSync(program, options, { cwd, env: settings, encoding: "utf8", stdio: "pipe" }).trim();
}

const work = mkdtempSync(join(tmpdir(), "ossicle-"));
afterAll(() => rmSync(work, { recursive: true }));
const tarball = join(
  work,
  run(work, ["npm", "pack", "--silent", "--ignore-scripts", projectPath(".")])
    .split("\n")
    .at(-1),
);

function installed(what, options = [], env = {}) {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "package.json"), "{}");
  writeFileSync(join(folder, "program.mjs"), PROGRAM);
  cpSync(SAMPLE, join(folder, "welcome.flac"));
  run(folder, ["npm", "install", "--prefer-offline", "--no-audit", "--engine-strict", ...options, what], env);
  return folder;
}

function expectToWork(folder, kernels) {
  for (const node of Object.values(NODES)) {
    expect(statSync(join(node, "node")).isFile()).toBe(true);
    expect(run(folder, ["npx", "--no", "ossicle", "info"], { node })).toContain(`Kernels: ${kernels}`);
    expect(run(folder, ["npx", "--no", "ossicle", "transcribe", "welcome.flac", "--model", MODEL], { node })).toBe(
      SAMPLE_TEXT,
    );
    expect(run(folder, ["node", "program.mjs"], { node })).toBe(`${SAMPLE_TEXT} 3`);
  }
}

test.each([
  ["with", [], "this Node"],
  ["without", ["--ignore-scripts"], "the newest LTS"],
])("the tarball works %s install scripts, and takes under 30 MB", (_, options, name) => {
  const folder = installed(tarball, options, { node: NODES[name] });
  expectToWork(folder, "native");
  const files = readdirSync(join(folder, "node_modules"), { recursive: true, withFileTypes: true }).filter((each) =>
    each.isFile(),
  );
  const bytes = files.reduce((total, { parentPath, name }) => total + statSync(join(parentPath, name)).size, 0);
  console.log(`Installed: ${bytes} bytes`);
  expect(bytes).toBeLessThan(30e6);
});

test.each([
  ["with", "cc", "native", "the newest LTS"],
  ["without", "no-such-compiler", "WebAssembly SIMD", "this Node"],
])("a git URL works %s a C compiler", (_, CC, kernels, name) => {
  expectToWork(installed(`git+${pathToFileURL(projectPath("."))}`, [], { CC, node: NODES[name] }), kernels);
});

test("the published types compile without skipLibCheck", () => {
  const entries = readdirSync(projectPath("dist/entries")).filter((name) => name.endsWith(".d.ts"));
  const options = ["--ignoreConfig", "--noEmit", "--strict", "--module", "nodenext", "--types", "node"];
  expect(run(projectPath("dist/entries"), [projectPath("node_modules/.bin/tsc"), ...options, ...entries])).toBe("");
});

test.each([
  ["publint", "run", "--strict"],
  ["attw", "--profile", "esm-only"],
])("%s passes", (tool, ...options) => {
  expect(() => run(work, [projectPath(`node_modules/.bin/${tool}`), ...options, tarball])).not.toThrow();
});
