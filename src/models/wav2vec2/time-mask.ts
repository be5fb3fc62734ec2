import { Module } from "../../nn/module.js";
import type { Weights } from "../../nn/weights.js";
import { tensor } from "../../tensor/create.js";
import { rand } from "../../tensor/random.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Config, NetworkConfig } from "./config.js";

export const MASK_EMBEDDING = "masked_spec_embed";

export function masksTime(config: Config): boolean {
  return config.apply_spec_augment && config.mask_time_prob > 0 && config.mask_time_length > 0;
}

/** SpecAugment's time masking: while training, replaces random spans of each clip with a learnt embedding. */
export class TimeMask extends Module {
  readonly embedding: Tensor | undefined;

  constructor(
    private readonly config: NetworkConfig,
    weights: Weights,
  ) {
    super();
    if (weights.has(MASK_EMBEDDING))
      this.embedding = weights.take(MASK_EMBEDDING, [config.hidden_size], { constant: 0 });
  }

  /** `[1, frames, width]` to the same shape. */
  forward(x: Tensor, lengths: readonly number[]): Tensor {
    if (!this.training || !this.embedding || !masksTime(this.config)) return x;
    const isMasked = tensor(
      lengths.flatMap((length) => this.maskOf(length)),
      { device: x.device },
    );
    return isMasked.unsqueeze(1).select(this.embedding, x);
  }

  /** As many spans as transformers takes, so none in a clip that is shorter than one. They may overlap. */
  private maskOf(length: number): boolean[] {
    const { mask_time_prob: share, mask_time_length: span, mask_time_min_masks: minMasks, generator } = this.config;
    const [rounding, ...draws] = rand([1 + Math.floor(length / span)], { generator }).data();
    const count = Math.max(Math.floor((share * length) / span + rounding), minMasks);
    const mask = new Array(length).fill(false);
    for (const draw of draws.slice(0, count)) {
      const start = Math.floor(draw * (length - span + 1));
      mask.fill(true, start, start + span);
    }
    return mask;
  }
}
