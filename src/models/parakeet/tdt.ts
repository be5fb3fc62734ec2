/** The prediction and joint networks of the Token-and-Duration Transducer. */
import { joinArrays } from "../../core/arrays.js";
import { Embedding } from "../../nn/embedding.js";
import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import { LSTM } from "../../nn/recurrent/layers.js";
import type { Weights } from "../../nn/weights.js";
import { concat, fuse } from "../../tensor/combine.js";
import { tensor } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Transducer } from "../../transducer/transducer.js";
import type { TdtConfig } from "./config.js";

const rectifiedSum = fuse((frame, prediction) => frame.add(prediction).relu());

export class TdtHead extends Module implements Transducer {
  readonly blank: number;
  readonly durations: readonly number[];
  readonly maxTokensPerFrame: number;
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
    [this.width, this.layers] = [width, numLayers];
  }

  /** A prediction holds the projected output, and then each layer's hidden state and each layer's cell state. */
  predict(tokens: readonly number[], before: readonly (Float32Array | undefined)[]): Float32Array[] {
    const { width, layers } = this;
    const size = (1 + 2 * layers) * width;
    const values = scope(() => {
      const rows = matrixOf(before.map((prediction) => prediction ?? new Float32Array(size)));
      const [, hidden, memory] = rows.reshape([tokens.length, -1, width]).transpose(0, 1).split([1, layers, layers]);
      const embedded = this.embedding.call(tensor(Int32Array.from(tokens)).unsqueeze(0));
      const [output, states] = this.lstm.call(embedded, [hidden, memory]);
      return concat([this.projection.call(output), ...states])
        .transpose(0, 1)
        .data() as Float32Array;
    });
    return tokens.map((_, row) => values.subarray(row * size, (row + 1) * size));
  }

  joint(frames: readonly Float32Array[], predictions: readonly Float32Array[]): Tensor {
    return scope(() => this.forward(matrixOf(frames), matrixOf(predictions).narrow(1, 0, this.width)));
  }

  /** Projected frames and predictions, which broadcast, to the logits of the tokens and then of the durations. */
  forward(frames: Tensor, predictions: Tensor): Tensor {
    return this.output.call(rectifiedSum(frames, predictions));
  }
}

const matrixOf = (rows: readonly Float32Array[]): Tensor =>
  tensor(joinArrays(Float32Array, rows), { shape: [rows.length, -1] });
