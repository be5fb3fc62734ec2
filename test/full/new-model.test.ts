/** A copy of the project gets a model as one folder and one row of the registry, and is built. */
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { node, script } from "../support/command.ts";
import { projectPath, SAMPLE, TINY_MODEL } from "../support/files.ts";

const ROW = `import { TOY_OPTIONS } from "./toy/options.js";
export const toy: Architecture<"toy", typeof TOY_OPTIONS> = {
  kind: "toy",
  label: "the toy",
  example: "toy",
  types: ["toy"],
  options: TOY_OPTIONS,
  load: async () => (await import("./toy/load.js")).loadToy(),
};`;

/** It compiles only if the option has its type. */
const TYPED_CALLS = `import type { TranscribeOptions } from "./entries/index.js";
export const right: TranscribeOptions = { onlyWord: "moo" };
// @ts-expect-error
export const wrong: TranscribeOptions = { onlyWord: 1 };`;

const cwd = mkdtempSync(join(tmpdir(), "ossicle-"));
const ossicle = (...options) => node(["dist/cli/main.js", ...options], { cwd });

beforeAll(() => {
  for (const name of ["src", "scripts", "package.json", "tsconfig.json"])
    cpSync(projectPath(name), join(cwd, name), { recursive: true });
  symlinkSync(projectPath("node_modules"), join(cwd, "node_modules"));
  cpSync(projectPath("test/support/toy"), join(cwd, "src/models/toy"), { recursive: true });
  appendFileSync(join(cwd, "src/models/registry.ts"), ROW);
  writeFileSync(join(cwd, "src/typed-calls.ts"), TYPED_CALLS);
  execFileSync("npm", ["run", "--silent", "build"], { cwd, stdio: "inherit" });
  mkdirSync(join(cwd, "toy"));
  writeFileSync(join(cwd, "toy/config.json"), '{ "model_type": "toy" }');
});
afterAll(() => rmSync(cwd, { recursive: true }));

test("its option works in the library, and is checked there", async () => {
  const source = `import { transcribe } from "ossicle";
    for (const options of [{}, { onlyWord: "moo" }, { onlyWord: 1 }, { beam: 2 }]) {
      const result = await transcribe(${JSON.stringify(SAMPLE)}, { model: "./toy", ...options }).catch((error) => error);
      console.log(result.text ?? result.message);
    }`;
  expect((await script(source, { cwd })).stdout.trim().split("\n")).toEqual([
    expect.stringMatching(/^toy( toy)*$/),
    expect.stringMatching(/^moo( moo)*$/),
    "transcribe: onlyWord must be one word, but got 1.",
    expect.stringContaining("The option beam (--beam) does not apply to the toy."),
  ]);
});

test("its option is a flag, with help and a check, and other models refuse it", async () => {
  const run = (model, word) => ossicle("transcribe", SAMPLE, "--model", model, "--only-word", word);
  expect(await run("./toy", "moo")).toMatchObject({ status: 0, stdout: expect.stringMatching(/^moo( moo)*\n$/) });
  expect(await run("./toy", "a b")).toMatchObject({ status: 2, stderr: expect.stringContaining("Expected one word") });
  expect((await run(TINY_MODEL, "moo")).stderr).toContain("(--only-word) does not apply to a CTC model");
  for (const command of ["transcribe", "evaluate"])
    expect((await ossicle(command, "--help")).stdout).toMatch(/--only-word <word> +for the toy: what it writes/);
});

test("what a model prints in the engine reaches standard error", async () => {
  expect((await ossicle("transcribe", SAMPLE, "--model", "./toy")).stderr).toContain("The toy is loaded.");
});
