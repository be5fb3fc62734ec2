/** How much memory training takes, worked out before anything is loaded. */

import type { Weights } from "../../nn/weights.js";
import { zeros } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Freezing, StepSize } from "../trainable.js";
import type { Config } from "./config.js";
import { Wav2Vec2 } from "./wav2vec2.js";

/** A tile of the convolutions, blocks of attention scores, and the kernels' own buffers. */
const WORKING_BYTES = 200e6;
const FLOAT_BYTES = 4;

/** Parameters that have a shape but no data, as on PyTorch's meta device. */
const META_WEIGHTS: Weights = {
  part: () => META_WEIGHTS,
  has: () => true,
  take: (_, shape) => zeros([]).expand(shape),
};

export function trainingBytes(pretrained: Config, size: StepSize): number {
  const config = { ...pretrained, vocab_size: size.classes };
  const count = (parameters: Tensor[]): number => parameters.reduce((total, each) => total + each.numel(), 0);
  const [all, trained] = scope(() => {
    const network = new Wav2Vec2(config, META_WEIGHTS);
    return [count(network.parameters()), count(network.trainableParameters(size))];
  });
  // Each trained value has Adam's two moments. Its gradient replaces the activations that the forward pass saved.
  const persistent = all + trained * (size.accumulates ? 3 : 2);
  const floats = persistent + Math.max(trained, size.frames * floatsPerFrame(config, size));
  return floats * FLOAT_BYTES + WORKING_BYTES;
}

function floatsPerFrame(config: Config, { freezeLayers, trainConvolutions }: Freezing): number {
  const savedByLayer = 10 * config.hidden_size + 2.25 * config.intermediate_size;
  // The current layer's temporaries take about as much as two layers' saved activations.
  const transformer = (config.num_hidden_layers - freezeLayers + 2) * savedByLayer;
  const head = 4 * config.vocab_size;
  if (!trainConvolutions) return transformer + head;
  const positions = (layer: number): number => config.conv_stride.slice(layer + 1).reduce((a, b) => a * b, 1);
  return config.conv_dim.reduce(
    (total, channels, layer) => total + 3 * channels * positions(layer),
    transformer + head,
  );
}
