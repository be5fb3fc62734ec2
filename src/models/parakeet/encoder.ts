import { Module } from "../../nn/module.js";
import { inSequence } from "../../nn/sequential.js";
import type { Weights } from "../../nn/weights.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { EncoderConfig } from "./config.js";
import { ConformerBlock } from "./conformer.js";
import { Subsampling } from "./subsampling.js";

/** "Fast Conformer with Linearly Scalable Attention for Efficient Speech Recognition", with full attention. */
export class FastConformer extends Module {
  readonly subsampling: Subsampling;
  readonly blocks: ConformerBlock[];
  private readonly inputScale: number;

  constructor(config: EncoderConfig, weights: Weights) {
    super();
    this.subsampling = new Subsampling(config, weights.part("subsampling"));
    this.blocks = Array.from(
      { length: config.num_hidden_layers },
      (_, layer) => new ConformerBlock(config, weights.part("layers").part(layer)),
    );
    this.inputScale = config.scale_input ? Math.sqrt(config.hidden_size) : 1;
  }

  /** `[batch, frames, bins]` to `[batch, frames / 8, width]`, after `depth` of the blocks, or after all. */
  forward(features: Tensor, depth?: number): Tensor {
    return inSequence(this.blocks.slice(0, depth), this.subsampling.call(features).mul(this.inputScale));
  }
}
