/** Every public function, class and method has an example, and a result written after one of its lines is true. */
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Application, ReflectionKind } from "typedoc";
import { expect, test } from "vitest";
import { script } from "../support/command.ts";
import { fixture, projectPath, readJson, temporaryFolder } from "../support/files.ts";

const project = await (await Application.bootstrapWithPlugins({ options: projectPath("typedoc.json") })).convert();
const KINDS = ReflectionKind.Class | ReflectionKind.Function | ReflectionKind.Method | ReflectionKind.Accessor;

const names = project
  .getReflectionsByKind(KINDS)
  .filter((name) => name.parent.kindOf([ReflectionKind.Module, ReflectionKind.Class]) && name.name !== "forward")
  .map((name) => ({
    name: name.getFriendlyFullName(),
    code: [name, name.getSignature, ...(name.signatures ?? [])]
      .flatMap((part) => part?.comment?.getTag("@example")?.content ?? [])
      .map(({ text }) => text.replaceAll(/^```.*$/gm, ""))
      .join(""),
  }));

/** Prints each stated result beside the real one. Examples give three decimals. */
function programOf(examples) {
  const entries = Object.values(readJson(projectPath("package.json")).exports).filter((path) => path.endsWith(".js"));
  const checked = (code) => code.replaceAll(/^(.*); \/\/ (.*)$/gm, "report($1, $2);");
  return `
    for (const entry of ${JSON.stringify(entries.map(projectPath))}) Object.assign(globalThis, await import(entry));
    function plain(value) {
      if (value instanceof Tensor) return plain(value.toArray());
      return typeof value === "object" ? Array.from(value, plain) : value.toFixed ? +value.toFixed(3) : value;
    }
    const report = (actual, stated) => console.log("result", JSON.stringify([plain(actual), stated]));
    ${examples.map((code) => `{${checked(code)}}`).join("\n")}`;
}

test("every public name has an example", () => {
  expect(names.length).toBeGreaterThan(200);
  expect(names.filter(({ code }) => !code).map(({ name }) => name)).toEqual([]);
});

test("every example runs, and gives the results that it states", async () => {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, "recordings"));
  for (const path of ["talk.mp3", "recordings/talk.mp3"]) cpSync(fixture("audio/mono.mp3"), join(cwd, path));
  writeFileSync(join(cwd, "recordings/talk.txt"), "hello");
  cpSync(projectPath("samples/words.arpa"), join(cwd, "words.arpa"));

  const { status, stdout, stderr } = await script(programOf([...new Set(names.map(({ code }) => code))]), { cwd });
  expect(status, stderr).toBe(0);
  const results = [...stdout.matchAll(/^result (.*)$/gm)].map(([, pair]) => JSON.parse(pair));
  expect(results.length).toBeGreaterThan(150);
  expect(results.map(([actual]) => actual)).toEqual(results.map(([, stated]) => stated));
});
