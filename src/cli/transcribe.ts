import { Command } from "commander";
import { type ErrorCode, OssicleError } from "../core/errors.js";
import { transcribe } from "../tasks/transcribe.js";
import { type Format, formatTranscript } from "../text/formats.js";
import type { Transcript } from "../text/transcript.js";
import { EXIT } from "./exit.js";
import { type CommonOptions, withCommonOptions } from "./options.js";
import { OutputFiles } from "./output-files.js";
import { type Destination, planRun, STANDARD_INPUT } from "./plan.js";
import { ProgressBar } from "./progress-bar.js";

/** These concern one file. Any other error, such as a model that does not load, would strike every file alike. */
const FILE_ERRORS: readonly ErrorCode[] = [
  "FILE_NOT_FOUND",
  "FILE_ACCESS",
  "FILE_EXISTS",
  "BAD_AUDIO",
  "INVALID_ARGUMENT",
];

export function transcribeCommand(signal: AbortSignal): Command {
  return withCommonOptions(new Command("transcribe"))
    .description("write down what is said in recordings")
    .argument("<audio...>", "WAV, FLAC, MP3 or Ogg files, folders of them, or - for standard input")
    .action((names, options, command) => run(command, names, options, signal));
}

async function run(command: Command, names: string[], options: CommonOptions, signal: AbortSignal): Promise<void> {
  const { items, isBatch } = await planRun(command, names, options);
  const files = await OutputFiles.protecting(
    items.map(({ input }) => input),
    options.overwrite,
  );
  using bar = new ProgressBar(options.quiet);

  async function isWanted({ path }: Destination): Promise<boolean> {
    try {
      if (path) await files.check(path);
      return true;
    } catch (error) {
      if (!(isBatch && error instanceof OssicleError && error.code === "FILE_EXISTS")) throw error;
      bar.note(`Skipped: ${error.message}`);
      return false;
    }
  }

  async function transcribeOne(input: string, destinations: readonly Destination[]): Promise<void> {
    const wanted: Destination[] = [];
    for (const destination of destinations) if (await isWanted(destination)) wanted.push(destination);
    if (wanted.length === 0) return;
    const { model, channel } = options;
    const audio = input === STANDARD_INPUT ? process.stdin : input;
    const transcript = await transcribe(audio, { model, channel, signal, onProgress: bar.update });
    bar.clear();
    for (const { format, path } of wanted) {
      if (path) await files.write(path, formatTranscript(transcript, format));
      else
        process.stdout.write(isBatch ? labelledLine(input, transcript, format) : formatTranscript(transcript, format));
    }
  }

  for (const [index, { input, destinations }] of items.entries()) {
    bar.subject = isBatch ? `${input} (${index + 1}/${items.length})` : input;
    try {
      await transcribeOne(input, destinations);
    } catch (error) {
      if (!(isBatch && error instanceof OssicleError && FILE_ERRORS.includes(error.code))) throw error;
      bar.clear();
      console.error(`ossicle: ${error.message}`);
      process.exitCode = EXIT.failure;
    }
  }
}

/** Several results on standard output take a line each. */
function labelledLine(file: string, transcript: Transcript, format: Format): string {
  return `${format === "json" ? JSON.stringify({ file, ...transcript }) : `${file}\t${transcript.text}`}\n`;
}
