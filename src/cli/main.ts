#!/usr/bin/env node
import { createRequire } from "node:module";
import type { Command } from "commander";
import { messageOf, OssicleError } from "../core/errors.js";
import { startEngine } from "../engine/client.js";
import { readArguments } from "./arguments.js";
import { EXIT } from "./exit.js";
import { printable, printLine } from "./print.js";
import { printProfile } from "./profile.js";

const CLEAN_UP_MS = 500;
const FINISHING_COMMANDS = ["finetune", "listen", "serve"];

const { version } = createRequire(import.meta.url)("../../package.json");

// Ctrl-C gives the task a moment to remove its unfinished files, but does not wait for a window to end. Training gets
// the time to save, and a server or live captions to finish what they have. A second signal ends the process at once.
const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => {
    interruption.abort();
    if (!FINISHING_COMMANDS.includes(named)) setTimeout(() => process.exit(EXIT.interrupted), CLEAN_UP_MS).unref();
  });
}

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // EPIPE from a reader such as `head` is not a failure.
  if (error.code !== "EPIPE") console.error(`ossicle: Cannot write the result: ${error.message}.`);
  process.exit(error.code === "EPIPE" ? EXIT.success : EXIT.failure);
});
// A closed stderr must not end the job.
process.stderr.on("error", () => {});

const COMMANDS: Record<string, () => Promise<Command>> = {
  transcribe: async () => (await import("./transcribe.js")).transcribeCommand(interruption.signal),
  listen: async () => (await import("./listen.js")).listenCommand(interruption.signal),
  serve: async () => (await import("./serve.js")).serveCommand(interruption.signal),
  align: async () => (await import("./align.js")).alignCommand(interruption.signal),
  evaluate: async () => (await import("./evaluate.js")).evaluateCommand(interruption.signal),
  finetune: async () => (await import("./finetune.js")).finetuneCommand(interruption.signal),
  info: async () => (await import("./info.js")).infoCommand(version),
};

// Loading code takes longer than a short clip, so only the named command is imported, while the engine starts.
const [, , named] = process.argv;
const isNamed = Object.hasOwn(COMMANDS, named);
if (isNamed && named !== "info") startEngine();
const { CommanderError, createCommand } = await import("commander");
const program = createCommand("ossicle")
  .description("Speech to text from Hugging Face checkpoints.")
  .version(version)
  .configureOutput({ outputError })
  .exitOverride();
for (const name of isNamed ? [named] : Object.keys(COMMANDS))
  program.addCommand(
    (await COMMANDS[name]()).exitOverride().configureOutput({ outputError }).configureHelp({ sortOptions: true }),
  );

try {
  await program.parseAsync(readArguments());
} catch (error) {
  process.exitCode = report(error);
}
await printProfile();

/** Commander puts a suggestion on a line of its own. */
function outputError(message: string, write: (text: string) => void): void {
  write(
    message
      .split(/\n(?=\(Did you mean|$)/)
      .map(printable)
      .join("\n"),
  );
}

function report(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usage;
  if (error instanceof OssicleError && error.code === "CANCELLED") return EXIT.interrupted;
  printLine(`ossicle: ${messageOf(error)}`);
  return EXIT.failure;
}
