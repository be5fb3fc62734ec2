#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { messageOf, OssicleError } from "../core/errors.js";
import { alignCommand } from "./align.js";
import { evaluateCommand } from "./evaluate.js";
import { EXIT } from "./exit.js";
import { finetuneCommand } from "./finetune.js";
import { infoCommand } from "./info.js";
import { transcribeCommand } from "./transcribe.js";

const CLEAN_UP_MS = 500;

const { version } = createRequire(import.meta.url)("../../package.json");

// Ctrl-C gives the task a moment to remove its unfinished files, but does not wait for a window to end. Training gets
// the time to save, also when a scheduler ends the job. A second signal ends the process at once.
const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => {
    interruption.abort();
    if (program.args[0] !== "finetune") setTimeout(() => process.exit(EXIT.interrupted), CLEAN_UP_MS).unref();
  });
}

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
  alignCommand(interruption.signal),
  evaluateCommand(interruption.signal),
  finetuneCommand(interruption.signal),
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
