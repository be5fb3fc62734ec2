import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { script } from "../support/command.ts";
import { projectPath } from "../support/files.ts";

const read = (path) => readFileSync(projectPath(path), "utf8");
const pages = [
  "README.md",
  ...readdirSync(projectPath("docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const examples = pages.flatMap((page) =>
  [...read(page).matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => ({ page, code })),
);

test.each(examples)("an example in $page runs", async ({ code }) => {
  const { status, stdout, stderr } = await script(code);
  expect(status, stderr).toBe(0);
  expect(stdout).not.toBe("");
});

test("every error code is documented", () => {
  const codes = (text, pattern) => [...text.matchAll(pattern)].map(([, code]) => code);
  expect(codes(read("docs/errors.md"), /^\| `(\w+)`/gm)).toEqual(
    codes(read("src/core/errors.ts"), /^ {2}\| "(\w+)"/gm),
  );
});
