import { Command } from "commander";
import { readDataset } from "../tasks/dataset/dataset.node.js";
import { type Evaluation, evaluate } from "../tasks/evaluate/evaluate.js";
import type { Format } from "../text/formats.js";
import { type DecodingFlags, readDecoding, withDecodingOptions } from "./decoding.js";
import { asUsageError } from "./exit.js";
import { type CommonOptions, formatForFile, withOutputOptions } from "./options.js";
import { OutputFiles } from "./output-files.js";
import { ProgressBar } from "./progress-bar.js";
import { percent } from "./units.js";

const REPORT_FORMATS: readonly Format[] = ["txt", "json"];

export function evaluateCommand(signal: AbortSignal): Command {
  return withDecodingOptions(withOutputOptions(new Command("evaluate"), REPORT_FORMATS, "txt"))
    .description("measure word and character error rates on a dataset")
    .argument("<dataset>", "a folder of recordings with transcripts, or a CSV, TSV or JSON-lines index")
    .action((dataset, options, command) => run(command, dataset, options, signal));
}

async function run(
  command: Command,
  dataset: string,
  options: CommonOptions & DecodingFlags,
  signal: AbortSignal,
): Promise<void> {
  const { model, device, precision, channel, encoding, format: [asked, another] = [] } = options;
  if (another) command.error("error: evaluate writes one format at a time");
  const output = options.output === "-" ? undefined : options.output;
  const format = output ? formatForFile(command, output, asked) : asked;
  if (format && !REPORT_FORMATS.includes(format)) command.error(`error: evaluate writes txt or json, not ${format}`);
  const { decoding, sources } = await readDecoding(command, options, signal);
  const files = await OutputFiles.protecting(
    output ? [...(await readDataset(dataset, encoding)).files, ...sources] : [],
    options.overwrite,
  );
  if (output) await files.check(output);

  using bar = new ProgressBar(options.quiet);
  const evaluation = await evaluate(dataset, {
    ...decoding,
    model,
    device,
    precision,
    channel,
    encoding,
    signal,
    onProgress: bar.update,
  }).catch((error) => asUsageError(command, error));
  bar.clear();
  const report = format === "json" ? `${JSON.stringify(evaluation, undefined, 2)}\n` : summary(evaluation);
  if (output) await files.write(output, report);
  else process.stdout.write(report);
}

function summary({ wer, cer, words, wordErrors, characters, characterErrors, files }: Evaluation): string {
  return (
    `Files: ${files.length}\n` +
    `Word error rate: ${percent(wer)} (${wordErrors} of ${words})\n` +
    `Character error rate: ${percent(cer)} (${characterErrors} of ${characters})\n`
  );
}
