import { runToEnd, type Steps } from "../../core/steps.js";
import { Module } from "../../nn/module.js";
import { Scan } from "../../nn/scan.js";
import type { Weights } from "../../nn/weights.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { EncoderConfig } from "./config.js";
import { ConformerBlock } from "./conformer.js";
import { RelativePositions } from "./positions.js";
import { Subsampling } from "./subsampling.js";

/** "Fast Conformer with Linearly Scalable Attention for Efficient Speech Recognition", with full attention. */
export class FastConformer extends Module {
  readonly subsampling: Subsampling;
  readonly blocks: ConformerBlock[];
  readonly positions: RelativePositions[];
  private readonly scan: Scan;
  private readonly inputScale: number;

  constructor(config: EncoderConfig, weights: Weights) {
    super();
    this.subsampling = new Subsampling(config, weights.part("subsampling"));
    const layers = Array.from({ length: config.num_hidden_layers }, (_, layer) => weights.part("layers").part(layer));
    this.blocks = layers.map((layer) => new ConformerBlock(config, layer));
    this.positions = layers.map(
      (layer) => new RelativePositions(config.hidden_size, layer.part("self_attn").part("relative_k_proj")),
    );
    this.scan = new Scan(this.blocks);
    this.inputScale = config.scale_input ? Math.sqrt(config.hidden_size) : 1;
  }

  /** For inference, once the weights are read. */
  freeze(): void {
    for (const block of this.blocks) block.convolution.freeze();
  }

  /** `[batch, frames, bins]` to `[batch, frames / 8, width]`, after `depth` of the blocks, or after all. */
  forward(features: Tensor, depth?: number): Tensor {
    return runToEnd(this.steps(features, depth));
  }

  /** The same, a block at a time. The caller opens the scope. */
  *steps(features: Tensor, depth?: number): Steps<Tensor> {
    const x = this.subsampling.call(features).mul(this.inputScale);
    return yield* this.scan.steps(
      x,
      this.positions.slice(0, depth).map((positions) => [positions.call(x.size(1))]),
    );
  }
}
