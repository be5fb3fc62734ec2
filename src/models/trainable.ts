/** What fine-tuning can ask of a model. */
import type { Vocabulary } from "../ctc/vocabulary.js";
import type { Module } from "../nn/module.js";
import type { StateDict } from "../nn/state.js";
import type { Generator } from "../tensor/random.js";
import type { Tensor } from "../tensor/tensor.js";

export const TOKENIZER_FILES = ["vocab.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"];

/** Every JSON file that may describe a tuned model in its folder. */
export const DESCRIPTION_FILES = [
  "config.json",
  "preprocessor_config.json",
  "processor_config.json",
  ...TOKENIZER_FILES,
];

export interface Freezing {
  readonly freezeLayers: number;
  readonly trainConvolutions: boolean;
}

/** What decides how much memory a step takes. */
export interface StepSize extends Freezing {
  /** The frames of the largest micro-batch. */
  readonly frames: number;
  readonly classes: number;
  /** Whether a step accumulates gradients over micro-batches, and so holds two sets. */
  readonly accumulates: boolean;
}

/** A checkpoint whose weights have not been read yet. */
export interface Pretrained {
  readonly sampleRate: number;
  /** Of the layers that can be frozen. */
  readonly layerCount: number;
  /** A bare encoder has none. */
  readonly vocabulary: Vocabulary | undefined;
  newVocabulary(characters: Iterable<string>): Vocabulary;
  frameCount(sampleCount: number): number;
  trainingBytes(size: StepSize): number;
  /** For any vocabulary but the checkpoint's own, the head is new. */
  load(vocabulary: Vocabulary, generator: Generator, signal?: AbortSignal): Promise<Trainable>;
}

export interface Trainable {
  /** It owns the parameters. */
  readonly network: Pick<Module, "train" | "eval" | "toGpu" | "dispose">;
  /** The parameters by their names in transformers. */
  readonly weights: StateDict;
  /** The JSON files that belong beside them, by name. */
  readonly description: Record<string, unknown>;
  readonly headParameters: readonly Tensor[];
  trainableParameters(freezing: Freezing): Tensor[];
  /** `[1, frames, classes]`, with the clips' frames end to end. */
  logits(clips: readonly Float32Array[]): Tensor;
}
