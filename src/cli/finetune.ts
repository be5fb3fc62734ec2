import { Command } from "commander";
import { counted } from "../core/counted.js";
import { type FinetuneOptions, finetune } from "../tasks/finetune/finetune.js";
import { PLOT_FILE } from "../tasks/finetune/output-folder.node.js";
import type { EpochResult, Finetuning, TrainingPlan } from "../tasks/finetune/types.js";
import { clock, percent } from "./amounts.js";
import { type CommonOptions, positiveNumber, wholeNumber, withTaskOptions } from "./options.js";
import { printable, printLine } from "./print.js";
import { ProgressBar } from "./progress-bar.js";

type Options = FinetuneOptions & Pick<CommonOptions, "threads" | "quiet" | "profile"> & { output: string };

const MOST_TOKENS_SHOWN = 120;

export function finetuneCommand(signal: AbortSignal): Command {
  return withTaskOptions(new Command("finetune"))
    .description("adapt a model to recordings with transcripts")
    .argument("<dataset>", "a folder of recordings with transcripts, or a CSV, TSV or JSON-lines index")
    .requiredOption("--output <folder>", "where the tuned model, its checkpoint and its plot go")
    .option("--eval <dataset>", "clips to measure errors on (default: a tenth of the dataset)")
    .option(
      "--epochs <number>",
      "passes over the data (default: about 200 steps, 1500 for a new head)",
      wholeNumber(1, 100_000),
    )
    .option("--learning-rate <number>", "the highest rate (default: 5e-5)", positiveNumber)
    .option("--batch-seconds <number>", "the audio in one step (default: 16)", positiveNumber)
    .option(
      "--freeze-layers <number>",
      "the lowest layers to leave as they are (default: the fewest that fit, or 0 on the GPU)",
      wholeNumber(0, 1000),
    )
    .option("--train-convolutions", "train the convolutions too")
    .option("--new-vocabulary", "make a vocabulary and a head from the transcripts")
    .option("--language <tag>", "the transcripts' language, for its rules on upper and lower case")
    .option("--skip-invalid", "list and leave out the clips that cannot be used")
    .option("--seed <number>", "decides every random choice (default: 0)", wholeNumber(0, 2 ** 32))
    .option("--resume", "carry on from the checkpoint in the output folder")
    .option("--overwrite", "replace a model or a run in the output folder, once this run has ended well")
    .action((dataset, options) => run(dataset, options, signal));
}

async function run(
  dataset: string,
  { threads, quiet, profile, ...options }: Options,
  signal: AbortSignal,
): Promise<void> {
  using bar = new ProgressBar(quiet);
  let heldOutClips = 0;
  let remainingAfter: ((step: number) => number) | undefined;

  function onStart(plan: TrainingPlan): void {
    bar.clear();
    // These are said even in a quiet run, since data is being left out.
    for (const reason of plan.skipped) printLine(`Skipped: ${reason}`);
    bar.note(...describePlan(plan));
    heldOutClips = plan.heldOutClips;
    const startedAt = performance.now();
    remainingAfter = (step) =>
      (((performance.now() - startedAt) / 1000) * (plan.steps - step)) / (step - plan.stepsDone);
    signal.addEventListener("abort", () => bar.note("Saving a checkpoint. To carry on, run this again with --resume."));
  }

  const onEpoch = (result: EpochResult): void => bar.note(describeEpoch(result, remainingAfter?.(result.step)));
  const result = await finetune(dataset, { ...options, signal, onProgress: bar.update, onStart, onEpoch });
  bar.clear();
  process.stdout.write(describeResult(result, options.output, heldOutClips));
}

function describePlan({
  settings,
  newTokens,
  clips,
  seconds,
  heldOutClips,
  layers,
  steps,
  stepsDone,
}: TrainingPlan): string[] {
  return [
    `Training on ${counted(clips, "clip")} (${clock(seconds)}) for ${counted(settings.epochs, "epoch")}, ${counted(steps, "step")}; measuring on ${heldOutClips}.`,
    `Frozen: ${settings.trainConvolutions ? "" : "the convolutions and "}${settings.freezeLayers} of ${layers} layers.`,
    ...(newTokens ? [describeVocabulary(newTokens)] : []),
    ...(stepsDone > 0 ? [`Resuming after step ${stepsDone}.`] : []),
  ];
}

function describeVocabulary(tokens: readonly string[]): string {
  const shown = `${tokens.slice(0, MOST_TOKENS_SHOWN).join(" ")}${tokens.length > MOST_TOKENS_SHOWN ? " …" : ""}`;
  return `The head is new, for ${tokens.length} tokens: ${shown}`;
}

function describeEpoch({ epoch, trainingLoss, loss, wer, cer }: EpochResult, remaining = 0): string {
  const start =
    trainingLoss === undefined ? "Before training:" : `Epoch ${epoch}: training loss ${trainingLoss.toFixed(3)},`;
  const end = remaining > 0 && remaining < Infinity ? `; ${clock(Math.ceil(remaining))} left` : "";
  return `${start} held-out loss ${loss.toFixed(3)}, word errors ${percent(wer)}, character errors ${percent(cer)}${end}`;
}

function describeResult({ best, history: [before] }: Finetuning, output: string, heldOutClips: number): string {
  const verdict =
    best.wer > before.wer ? "The model was better before. Try a lower --learning-rate, or more data.\n" : "";
  return (
    `Saved epoch ${best.epoch} to ${printable(output)}, with a plot in ${PLOT_FILE}.\n` +
    `Word error rate on ${counted(heldOutClips, "held-out clip")}: ${percent(before.wer)} before, ${percent(best.wer)} after.\n${verdict}`
  );
}
