/** The prediction and joint networks of the Token-and-Duration Transducer. */
import { Embedding } from "../../nn/embedding.js";
import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { LSTM } from "../../nn/recurrent/layers.js";
import type { Weights } from "../../nn/weights.js";
import { concat, fuse } from "../../tensor/combine.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { TransducerHead } from "../../transducer/network-scorer.js";
import type { TdtConfig } from "./config.js";

const rectifiedSum = fuse((frame, prediction) => frame.add(prediction).relu());

export class TdtHead extends Module implements TransducerHead {
  readonly blank: number;
  readonly durations: readonly number[];
  readonly maxTokensPerFrame: number;
  readonly predictionSize: number;
  readonly embedding: Embedding;
  readonly lstm: LSTM;
  readonly projection: Linear;
  readonly output: Linear;
  private readonly width: number;
  private readonly layers: number;

  constructor(config: TdtConfig, weights: Weights) {
    super();
    const { vocab_size: classes, decoder_hidden_size: width, num_decoder_layers: numLayers, durations } = config;
    const decoder = weights.part("decoder");
    [this.blank, this.durations, this.maxTokensPerFrame] = [
      config.blank_token_id,
      durations,
      config.max_symbols_per_step,
    ];
    this.embedding = new Embedding(classes, width, { weights: decoder.part("embedding") });
    this.lstm = new LSTM(width, width, { numLayers, weights: decoder.part("lstm") });
    this.projection = new Linear(width, width, { weights: decoder.part("decoder_projector") });
    this.output = new Linear(width, classes + durations.length, { weights: weights.part("joint.head") });
    [this.width, this.layers, this.predictionSize] = [width, numLayers, (1 + 2 * numLayers) * width];
  }

  /** A prediction holds the projected output, and then each layer's hidden state and each layer's cell state. */
  predict(tokens: Tensor, before: Tensor): Tensor {
    const { width, layers } = this;
    const [, hidden, memory] = before
      .reshape([tokens.size(0), -1, width])
      .transpose(0, 1)
      .split([1, layers, layers]);
    const [output, states] = this.lstm.call(this.embedding.call(tokens.unsqueeze(0)), [hidden, memory]);
    return concat(
      [this.projection.call(output), ...states].map((part) => part.transpose(0, 1)),
      1,
    ).flatten(1);
  }

  joint(frames: Tensor, predictions: Tensor): Tensor {
    return this.forward(frames, predictions.narrow(1, 0, this.width));
  }

  /** Projected frames and predictions, which broadcast, to the logits of the tokens and then of the durations. */
  forward(frames: Tensor, predictions: Tensor): Tensor {
    return this.output.call(rectifiedSum(frames, predictions));
  }
}
