import { createReadStream } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { Command } from "commander";
import { counted } from "../core/counted.js";
import { onFile, statIfPresent } from "../core/files.node.js";
import { hasAudioExtension } from "../media/find-audio.node.js";
import { streamAsHeard } from "../media/read-audio.js";
import { align } from "../tasks/align/align.js";
import { readDataset } from "../tasks/dataset.node.js";
import type { Transcript } from "../text/transcript.js";
import { pageRateFor, plotPage } from "../viewer/page.node.js";
import { runBatch } from "./batch.js";
import { ClipFolder } from "./clip-folder.js";
import { EXIT } from "./exit.js";
import { deepestHolding, type Inputs, STANDARD_INPUT } from "./inputs.js";
import { type CommonOptions, languageTag, withTranscriptOptions } from "./options.js";
import { OutputFiles } from "./output-files.js";
import { planRun } from "./plan.js";
import { ProgressBar } from "./progress-bar.js";
import { readTextFile } from "./text-file.js";
import { describeWarnings } from "./warnings.js";

interface AlignFlags extends CommonOptions {
  language?: string;
  plot?: string;
  clips?: string;
}

/** The recordings, the text of each, and every file that they come from. */
interface Work extends Inputs {
  readonly texts: readonly string[];
  readonly sources: readonly string[];
}

export function alignCommand(signal: AbortSignal): Command {
  return withTranscriptOptions(new Command("align"), "json")
    .description("give every word of a text its times in a recording")
    .argument("<audio>", "a recording, or without a text, a dataset of recordings and their texts")
    .argument("[text]", "a file of prose, SRT or VTT; either argument may be - for standard input")
    .option("--language <tag>", "the text's language, for its numbers and its rules on case (default: en)", languageTag)
    .option("--plot <file>", "write an HTML page with the waveform and the words, to look at and listen to")
    .option("--clips <folder>", "cut the well-aligned sentences into a dataset for finetune")
    .action((audio, text, options, command) => run(command, audio, text, options, signal));
}

async function run(
  command: Command,
  first: string,
  text: string | undefined,
  options: AlignFlags,
  signal: AbortSignal,
): Promise<void> {
  const { model, device, precision, channel, language, plot, maxLineChars } = options;
  const work = text === undefined ? await datasetWork(command, first, plot) : await singleWork(command, first, text);
  if (options.shard && options.clips !== undefined)
    command.error("error: --clips makes one dataset, so it cannot be split by --shard");
  const plan = await planRun(command, work, options, "json");
  const files = await OutputFiles.protecting(work.sources, options.overwrite);
  const clips = options.clips === undefined ? undefined : new ClipFolder(options.clips, files);
  if (plot !== undefined && options.output !== undefined && resolve(plot) === resolve(options.output))
    command.error("error: --plot and --output name the same file");
  if (plot !== undefined) await files.check(plot);
  await clips?.check();

  using bar = new ProgressBar(options.quiet);
  const needsAll = plot !== undefined || clips !== undefined;
  await runBatch({ plan, files, bar, maxLineChars, needsAll }, async ({ input, name, index }, write) => {
    if (work.isBatch && work.texts[index].trim() === "") return bar.note(`Skipped: the text of ${input} is empty.`);
    const audio = needsAll ? await rereadable(input) : input;
    const source = audio === STANDARD_INPUT ? process.stdin : audio;
    const transcript = await align(source, work.texts[index], {
      model,
      device,
      precision,
      channel,
      language,
      signal,
      onProgress: bar.update,
    });
    await write(transcript);
    report(transcript, work.isBatch ? `${input}: ` : "", bar);
    if (plot !== undefined) {
      const sound = streamAsHeard(audio, { channel, sampleRate: pageRateFor(transcript) });
      await files.write(plot, plotPage(basename(input), transcript, sound));
    }
    await clips?.add(basename(name), transcript, streamAsHeard(audio, { channel }));
  });
  if (clips) bar.note(await clips.close());
}

async function singleWork(command: Command, audio: string, text: string): Promise<Work> {
  if (audio === STANDARD_INPUT && text === STANDARD_INPUT)
    command.error("error: only one of the audio and the text can be -");
  if (hasAudioExtension(text)) command.error(`error: ${text} is a recording. The audio comes first, and then the text`);
  return {
    inputs: [audio],
    root: dirname(audio),
    isBatch: false,
    texts: [await readTextFile(text)],
    sources: [audio, text],
  };
}

async function datasetWork(command: Command, dataset: string, plot: string | undefined): Promise<Work> {
  if (dataset === STANDARD_INPUT || hasAudioExtension(dataset))
    command.error("error: a recording needs its text: ossicle align AUDIO TEXT");
  if (plot !== undefined) command.error("error: --plot shows one recording, not a dataset");
  const { examples, files } = await readDataset(dataset);
  const inputs = examples.map(({ path }) => path);
  const root = deepestHolding([
    ...((await statIfPresent(dataset))?.isDirectory() ? [dataset] : []),
    ...inputs.map(dirname),
  ]);
  return { inputs, root, isBatch: true, texts: examples.map(({ text }) => text), sources: files };
}

/** A pipe can be read only once, so its bytes are kept. */
async function rereadable(input: string): Promise<string | Uint8Array> {
  if (input === STANDARD_INPUT) return buffer(process.stdin);
  return (await statIfPresent(input))?.isFIFO() ? onFile("read", input, () => buffer(createReadStream(input))) : input;
}

/** A text of other audio is a failure, and so is told of even in a quiet run. */
function report({ segments, warnings }: Transcript, label: string, bar: ProgressBar): void {
  if (warnings[0]?.code === "TEXT_MISMATCH") {
    console.error(`ossicle: ${label}${warnings[0].message}`);
    process.exitCode = EXIT.failure;
    return;
  }
  if (label && warnings.length === 0) return;
  const words = segments.flatMap((segment) => segment.words);
  const estimated = words.filter((word) => word.estimated).length;
  const summary = `${label}Aligned ${counted(words.length, "word")}, ${estimated} of them estimated, with ${counted(warnings.length, "warning")}.`;
  bar.note(describeWarnings(summary, warnings));
}
