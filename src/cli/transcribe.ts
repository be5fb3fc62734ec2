import { Command } from "commander";
import { counted } from "../core/errors.js";
import { transcribe } from "../tasks/transcribe/transcribe.js";
import { runBatch } from "./batch.js";
import { type DecodingFlags, readDecoding, withDecodingOptions } from "./decoding.js";
import { asUsageError } from "./exit.js";
import { findInputs, STANDARD_INPUT } from "./inputs.js";
import { type CommonOptions, withTranscriptOptions } from "./options.js";
import { OutputFiles } from "./output-files.js";
import { planRun } from "./plan.js";
import { ProgressBar } from "./progress-bar.js";
import { describeWarnings } from "./warnings.js";

export function transcribeCommand(signal: AbortSignal): Command {
  return withDecodingOptions(withTranscriptOptions(new Command("transcribe"), "txt"))
    .description("write down what is said in recordings")
    .argument("<audio...>", "audio or video files, folders of them, or - for standard input")
    .action((names, options, command) => run(command, names, options, signal));
}

async function run(
  command: Command,
  names: string[],
  options: CommonOptions & DecodingFlags,
  signal: AbortSignal,
): Promise<void> {
  const { model, device, precision, channel, maxLineChars } = options;
  const found = await findInputs(names);
  const plan = await planRun(command, found, options, "txt");
  const { decoding, sources } = await readDecoding(command, options, signal);
  const files = await OutputFiles.protecting([...found.inputs, ...sources], options.overwrite);
  using bar = new ProgressBar(options.quiet);
  await runBatch({ plan, files, bar, maxLineChars }, async ({ input }, write) => {
    const audio = input === STANDARD_INPUT ? process.stdin : input;
    const settings = { ...decoding, model, device, precision, channel, signal, onProgress: bar.update };
    const transcript = await transcribe(audio, settings);
    await write(transcript);
    const { warnings } = transcript;
    if (warnings.length > 0)
      bar.note(...describeWarnings(`${input}: ${counted(warnings.length, "warning")}.`, warnings));
  }).catch((error) => asUsageError(command, error));
}
