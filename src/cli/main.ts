#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { messageOf, OssicleError } from "../core/errors.js";
import { evaluateCommand } from "./evaluate.js";
import { EXIT } from "./exit.js";
import { infoCommand } from "./info.js";
import { transcribeCommand } from "./transcribe.js";

const { version } = createRequire(import.meta.url)("../../package.json");

// The first Ctrl-C lets the task remove its unfinished files. A second one ends the process at once.
const interruption = new AbortController();
process.once("SIGINT", () => interruption.abort());

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` that has seen enough is no failure.
  if (error.code !== "EPIPE") console.error(`ossicle: Cannot write the result: ${error.message}.`);
  process.exit(error.code === "EPIPE" ? EXIT.success : EXIT.failure);
});

const program = new Command("ossicle")
  .description("Speech to text from Hugging Face checkpoints.")
  .version(version)
  .exitOverride();
for (const command of [
  transcribeCommand(interruption.signal),
  evaluateCommand(interruption.signal),
  infoCommand(version),
]) {
  program.addCommand(command.exitOverride());
}

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error);
}

function report(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usage;
  if (error instanceof OssicleError && error.code === "CANCELLED") return EXIT.interrupted;
  console.error(`ossicle: ${messageOf(error)}`);
  return EXIT.failure;
}
