import { Command } from "commander";
import { counted } from "../core/errors.js";
import { type FinetuneOptions, finetune } from "../tasks/finetune/finetune.js";
import { FINETUNE_OPTIONS } from "../tasks/finetune/options.js";
import { PLOT_FILE } from "../tasks/finetune/output-folder.node.js";
import type { EpochResult, Finetuning, TrainingPlan } from "../tasks/finetune/types.js";
import { withFlags } from "./flags.js";
import { type CommonOptions, withTaskOptions } from "./options.js";
import { printable, printLine } from "./print.js";
import { ProgressBar } from "./progress-bar.js";
import { clock, percent } from "./units.js";

type Options = FinetuneOptions & Pick<CommonOptions, "threads" | "quiet" | "profile"> & { output: string };

const MAX_TOKENS_SHOWN = 120;

export function finetuneCommand(signal: AbortSignal): Command {
  return withFlags(withTaskOptions(new Command("finetune")), FINETUNE_OPTIONS)
    .description("adapt a model to recordings with transcripts")
    .argument("<dataset>", "a folder of recordings with transcripts, or a CSV, TSV or JSON-lines index")
    .requiredOption("--output <folder>", "where the tuned model, its checkpoint and its plot go")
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
    // Printed even with --quiet, since data is being left out.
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
  const shown = `${tokens.slice(0, MAX_TOKENS_SHOWN).join(" ")}${tokens.length > MAX_TOKENS_SHOWN ? " …" : ""}`;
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
