import { createReadStream } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { Command } from "commander";
import { groupedBy } from "../core/arrays.js";
import { counted } from "../core/errors.js";
import { onFile, statIfPresent, systemPath } from "../core/files.node.js";
import type { OptionsOf } from "../core/options.js";
import { streamMono } from "../media/read-audio.js";
import { hasAudioExtension } from "../media/sources/find-audio.node.js";
import { align } from "../tasks/align/align.js";
import { TEXT_OPTIONS } from "../tasks/align/options.js";
import { type Example, PartReader, readDataset } from "../tasks/dataset/dataset.node.js";
import { shiftedTranscript, type Transcript } from "../text/transcript.js";
import { pageRateFor, plotPage } from "../viewer/page.node.js";
import { isMismatch, runBatch } from "./batch.js";
import { ClipFolder } from "./clip-folder.js";
import { withFlags } from "./flags.js";
import { commonAncestor, type Inputs, STANDARD_INPUT } from "./inputs.js";
import { type CommonOptions, withTranscriptOptions } from "./options.js";
import { OutputFiles } from "./output-files.js";
import { planRun } from "./plan.js";
import { printFailure, printLine } from "./print.js";
import { ProgressBar } from "./progress-bar.js";
import { readTextFile } from "./text-file.js";
import { describeWarnings } from "./warnings.js";

interface AlignFlags extends CommonOptions, OptionsOf<typeof TEXT_OPTIONS> {
  plot?: string;
  clips?: string;
}

/** The recordings, the text of each, and every file that they come from. */
interface AlignInputs extends Inputs {
  readonly examples: readonly Example[];
  readonly sources: readonly string[];
}

export function alignCommand(signal: AbortSignal): Command {
  return withFlags(withTranscriptOptions(new Command("align"), "json"), TEXT_OPTIONS)
    .description("give every word of a text its times in a recording")
    .argument("<audio>", "a recording, or without a text, a dataset of recordings and their texts")
    .argument("[text]", "a file of prose, SRT, VTT or ASS; either argument may be - for standard input")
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
  const { model, device, precision, channel, language, encoding, plot, maxLineChars } = options;
  const work =
    text === undefined
      ? await datasetInputs(command, first, options)
      : await singleInputs(command, first, text, encoding);
  if (options.shard && options.clips !== undefined)
    command.error("error: --clips makes one dataset, so it cannot be split by --shard");
  const plan = await planRun(command, work, options, "json");
  const files = await OutputFiles.protecting(work.sources, options.overwrite);
  await using clips = options.clips === undefined ? undefined : new ClipFolder(options.clips, files);
  if (plot !== undefined && options.output !== undefined && resolve(plot) === resolve(options.output))
    command.error("error: --plot and --output name the same file");
  if (plot !== undefined) await files.check(plot);
  await clips?.check();

  using bar = new ProgressBar(options.quiet);
  using parts = new PartReader({ channel, signal });
  const needsAll = plot !== undefined || clips !== undefined;
  await runBatch({ plan, files, bar, maxLineChars, needsAll }, async ({ input, name, index }, write) => {
    const example = work.examples[index];
    if (work.isBatch && example.text.trim() === "") return printLine(`Skipped: the text of ${input} is empty.`);
    const part = await parts.read(example);
    const audio = part ?? (needsAll ? await rereadable(input) : input);
    const readOptions = { channel: part ? undefined : channel };
    const settings = { ...readOptions, model, device, precision, language, signal, onProgress: bar.update };
    const transcript = await align(audio === STANDARD_INPUT ? process.stdin : audio, example.text, settings);
    const inRecording = part && example.part ? shiftedTranscript(transcript, example.part.start) : transcript;
    await write(inRecording);
    report(inRecording, work.isBatch ? `${input}: ` : "", bar);
    if (plot !== undefined && !(isMismatch(transcript) && (await files.wouldReplace(plot)))) {
      const samples = streamMono(audio, { ...readOptions, sampleRate: pageRateFor(transcript) });
      await files.write(plot, plotPage(basename(input), transcript, samples));
    }
    await clips?.add(basename(name), transcript, streamMono(audio, readOptions));
  });
  if (clips) bar.note(await clips.close());
}

async function singleInputs(command: Command, audio: string, text: string, encoding?: string): Promise<AlignInputs> {
  if (audio === STANDARD_INPUT && text === STANDARD_INPUT)
    command.error("error: only one of the audio and the text can be -");
  if (hasAudioExtension(text)) command.error(`error: ${text} is a recording. The audio comes first, and then the text`);
  return {
    inputs: [audio],
    root: dirname(audio),
    isBatch: false,
    examples: [{ path: audio, text: await readTextFile(text, encoding), place: text }],
    sources: [audio, text],
  };
}

async function datasetInputs(command: Command, dataset: string, { plot, encoding }: AlignFlags): Promise<AlignInputs> {
  if (dataset === STANDARD_INPUT || hasAudioExtension(dataset))
    command.error("error: a recording needs its text: ossicle align AUDIO TEXT");
  if (plot !== undefined) command.error("error: --plot shows one recording, not a dataset");
  const { examples: listed, files } = await readDataset(dataset, encoding);
  const examples = groupedBy(listed, ({ path }) => path);
  const inputs = examples.map(({ path }) => path);
  const root = commonAncestor([
    ...((await statIfPresent(dataset))?.isDirectory() ? [dataset] : []),
    ...inputs.map(dirname),
  ]);
  const isDivided = (index: number): boolean => [inputs[index - 1], inputs[index + 1]].includes(inputs[index]);
  const suffixes = examples.map(({ part }, index) =>
    part && isDivided(index) ? `_${part.start}-${part.end < Infinity ? part.end : "end"}` : "",
  );
  return { inputs, root, suffixes, isBatch: true, examples, sources: files };
}

/** A pipe can be read only once, so its bytes are kept. */
async function rereadable(input: string): Promise<string | Uint8Array> {
  if (input === STANDARD_INPUT) return buffer(process.stdin);
  return (await statIfPresent(input))?.isFIFO()
    ? onFile("read", input, () => buffer(createReadStream(systemPath(input))))
    : input;
}

/** A text that does not match the audio is a failure, so it is reported even with --quiet. */
function report(transcript: Transcript, label: string, bar: ProgressBar): void {
  const { segments, warnings } = transcript;
  if (isMismatch(transcript)) {
    printFailure(label + warnings[0].message);
    return;
  }
  if (label && warnings.length === 0) return;
  const words = segments.flatMap((segment) => segment.words);
  const estimated = words.filter((word) => word.estimated).length;
  const summary = `${label}Aligned ${counted(words.length, "word")}, ${estimated} of them estimated, with ${counted(warnings.length, "warning")}.`;
  bar.note(...describeWarnings(summary, warnings));
}
