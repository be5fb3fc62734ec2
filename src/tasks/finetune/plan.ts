/** Decides what a run does: its defaults, its held-out clips, its batches, and what must be frozen to fit. */

import { clamp, maxBy, sum } from "../../core/arrays.js";
import { checkInteger } from "../../core/checks.js";
import { datasetError, invalidArgument, OssicleError } from "../../core/errors.js";
import { type Device, memory } from "../../core/storage.js";
import { heap, megabytes } from "../../cpu/heap.js";
import type { Pretrained } from "../../models/trainable.js";
import { Generator, rand } from "../../tensor/random.js";
import { scope } from "../../tensor/scope.js";
import type { Clip } from "./corpus.js";
import type { TrainingSettings } from "./types.js";

/** The clips of one optimiser step, in micro-batches whose gradients are accumulated. */
export type Batch = readonly (readonly Clip[])[];

const HELD_OUT_SHARE = 0.1;
const MAX_HELD_OUT = 200;
/** A larger micro-batch would be no faster. */
const MICRO_BATCH_SECONDS = 20;
const WANTED_STEPS = { ownHead: 200, newHead: 1500 };
const EPOCH_LIMITS = { min: 2, max: 100 };
/** The rest is lost to fragmentation. */
const USABLE_SHARE_OF_HEAP = 0.92;

export function holdOut(dataset: string, clips: readonly Clip[], seed: number): Clip[][] {
  if (clips.length < 2)
    throw datasetError(dataset, "one clip is too few to hold any out. Give a dataset to evaluate on");
  const count = Math.min(Math.ceil(clips.length * HELD_OUT_SHARE), MAX_HELD_OUT);
  const order = shuffled(clips, seed, 0);
  return [order.slice(count), order.slice(0, count)];
}

/** Epochs count from 1. */
export function batchesOf(
  clips: readonly Clip[],
  epoch: number,
  { seed, batchSeconds }: Pick<TrainingSettings, "seed" | "batchSeconds">,
): Batch[] {
  return grouped(shuffled(clips, seed, epoch), batchSeconds).map((batch) => grouped(batch, MICRO_BATCH_SECONDS));
}

export function defaultEpochs(stepsPerEpoch: number, isNewHead: boolean): number {
  const wanted = Math.round((isNewHead ? WANTED_STEPS.newHead : WANTED_STEPS.ownHead) / stepsPerEpoch);
  return clamp(wanted, EPOCH_LIMITS.min, EPOCH_LIMITS.max);
}

/** The number asked for, or else the fewest, if training then fits the heap. */
export function layersToFreeze(
  { layerCount: layers, trainingBytes }: Pretrained,
  classes: number,
  clips: readonly Clip[],
  settings: Pick<TrainingSettings, "batchSeconds" | "trainConvolutions"> & { freezeLayers?: number },
  device: Device,
): number {
  const { batchSeconds, trainConvolutions, freezeLayers: asked } = settings;
  checkInteger("The number of layers to freeze", asked ?? 0, 0, layers);
  if (trainConvolutions && asked) throw invalidArgument("To train the convolutions, the layers to freeze", "0", asked);
  // WebGPU does not tell how much memory a device has.
  if (device === "gpu") return asked ?? 0;

  const longest = maxBy(clips, ({ frames }) => frames);
  const seconds = Math.max(longest.seconds, Math.min(batchSeconds, MICRO_BATCH_SECONDS, secondsOf(clips)));
  const size = {
    classes,
    frames: (seconds * (longest.frames + 1)) / longest.seconds,
    accumulates: batchSeconds > MICRO_BATCH_SECONDS,
  };
  const bytesWith = (freezeLayers: number): number => trainingBytes({ ...size, freezeLayers, trainConvolutions });
  const freeBytes = heap().capacity * USABLE_SHARE_OF_HEAP - memory().liveBytes;
  const choices = asked !== undefined || trainConvolutions ? [asked ?? 0] : [...new Array(layers + 1).keys()];
  const fitting = choices.find((choice) => bytesWith(choice) <= freeBytes);
  if (fitting !== undefined) return fitting;

  const frozen = choices[choices.length - 1];
  const remedy = frozen < layers ? "Freeze more layers, or use shorter batches or clips" : "Use a smaller model";
  throw new OssicleError(
    "OUT_OF_MEMORY",
    `With ${frozen} of ${layers} layers frozen and ${Math.ceil(seconds)} s of audio at once, training needs about ` +
      `${megabytes(bytesWith(frozen))}, but the heap has room for ${megabytes(freeBytes)}. ${remedy}.`,
  );
}

export const secondsOf = (clips: readonly Clip[]): number => sum(clips.map(({ seconds }) => seconds));

/** Random streams count down from -1, since dropout uses those from 0 up. */
function shuffled(clips: readonly Clip[], seed: number, round: number): Clip[] {
  const generator = new Generator(seed, -1 - round);
  const order = scope(() => rand([clips.length], { generator, dtype: "float64" }).sort().indices.data());
  return Array.from(order, (index) => clips[index]);
}

/** Runs of clips that last up to `seconds` together. A longer clip is alone. */
function grouped(clips: readonly Clip[], seconds: number): Clip[][] {
  const groups: Clip[][] = [];
  let secondsLeft = 0;
  for (const clip of clips) {
    if (clip.seconds > secondsLeft) {
      groups.push([]);
      secondsLeft = seconds;
    }
    groups[groups.length - 1].push(clip);
    secondsLeft -= clip.seconds;
  }
  return groups;
}
