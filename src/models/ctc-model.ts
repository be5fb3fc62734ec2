import type { Vocabulary } from "../ctc/vocabulary.js";
import type { Tensor } from "../tensor/tensor.js";

/** What tasks need of a model that scores each frame of a waveform. */
export interface CtcModel {
  readonly vocabulary: Vocabulary;
  readonly sampleRate: number;
  /** Frame `t` is made from the `span` samples that start at `t * hop`. */
  readonly hop: number;
  readonly span: number;
  /** At least `span` samples to `[1, frames, classes]`. */
  logits(samples: Float32Array): Tensor;
  dispose(): void;
}
