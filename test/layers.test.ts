import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { node } from "./support/command.ts";
import { projectPath, temporaryFolder } from "./support/files.ts";

test("the layer check lets a task import the models' interfaces, but not one model's folder", async () => {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, "src/tasks"), { recursive: true });
  writeFileSync(join(cwd, "src/tasks/right.ts"), 'import "../models/capabilities.js";');
  writeFileSync(join(cwd, "src/tasks/wrong.ts"), 'import "../models/whisper/load.js";');
  const command = ["node_modules/tsx/dist/cli.mjs", "scripts/check-layers.ts"].map(projectPath);
  const { status, stderr } = await node(command, { cwd });
  expect([status, stderr.match(/^src.*/gm)]).toEqual([
    1,
    [expect.stringContaining("src/tasks/wrong.ts imports ../models/whisper/load.js: it is one model's folder")],
  ]);
});
