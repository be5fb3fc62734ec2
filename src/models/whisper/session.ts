import type { Device } from "../../core/storage.js";
import { KeyValueCache } from "../../nn/attention/key-value-cache.js";
import type { Step } from "../../sequence/stepping.js";
import { tensor, zeros } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Config } from "./config.js";
import { featuresOf } from "./features.js";
import type { CrossKeyValues } from "./layers.js";
import type { Decoder, DecoderState, Encoder } from "./network.js";

export interface Network {
  readonly config: Config;
  readonly device: Device;
  readonly encoder: Encoder;
  readonly decoder: Decoder;
}

/** One window of audio, encoded, and the ways to run the decoder on it. */
export class DecoderSession implements Disposable {
  private readonly cross: CrossKeyValues[];
  private readonly caches: KeyValueCache[] = [];

  constructor(
    private readonly network: Network,
    samples: Float32Array,
  ) {
    const { config, device, encoder, decoder } = network;
    using encoded = scope(() => encoder.call(featuresOf(samples, config, device)));
    this.cross = scope(() => decoder.layers.map(({ cross }) => scope(() => cross.keysAndValues(encoded))));
  }

  /** The logits that follow one token, in a row for each row of `mask`, which is added to cross-attention scores. */
  logitsAfter(token: number, mask: Tensor): Tensor {
    return scope(() => this.network.decoder.logits(this.prefill([token], mask.size(0), 1, { mask }).squeeze(1)));
  }

  /** A step for `generate` or `beamSearch` that goes on from `prompt`, in place of their start token. */
  stepFrom(prompt: readonly number[], maxTokens: number): (...parameters: Parameters<Step>) => Tensor {
    const { device, decoder } = this.network;
    return (tokens, { index, parents }) =>
      scope(() => {
        if (index === 0)
          return decoder.logits(this.prefill(prompt, parents.length, prompt.length + maxTokens).slice(null, -1));
        if (parents.some((parent, row) => parent !== row)) for (const cache of this.caches) cache.reorder(parents);
        return decoder.logits(
          decoder.call(tokens.on(device).unsqueeze(1), { cross: this.cross, caches: this.caches }).squeeze(1),
        );
      });
  }

  /** The cross-attention scores of some heads under teacher forcing: `[heads, tokens, frames]`, before the softmax. */
  crossAttentionScores(
    tokens: readonly number[],
    heads: readonly (readonly [number, number])[],
    frames: number,
  ): Tensor {
    return scope(() => {
      const chosen = zeros([heads.length, tokens.length, frames], { device: this.network.device });
      function onScores(scoredLayer: number, scores: Tensor): void {
        for (const [place, [layer, head]] of heads.entries()) {
          if (layer === scoredLayer) chosen.slice(place).copy_(scores.slice(0, head, null, [0, frames]));
        }
      }
      this.prefill(tokens, 1, tokens.length, { onScores });
      return chosen;
    });
  }

  [Symbol.dispose](): void {
    for (const part of [...this.caches, ...this.cross.flatMap(({ key, value }) => [key, value])]) part.dispose();
  }

  /** Resets the key-value caches, and fills them with the same tokens in every row. */
  private prefill(
    tokens: readonly number[],
    rows: number,
    capacity: number,
    extras: Pick<DecoderState, "mask" | "onScores"> = {},
  ): Tensor {
    const [{ cross, caches }, { device, decoder }] = [this, this.network];
    for (const cache of caches.splice(0)) cache.dispose();
    for (const { key } of cross)
      caches.push(new KeyValueCache({ batch: rows, heads: key.size(0), capacity, width: key.size(1), device }));
    const input = tensor(Int32Array.from(tokens), { device }).expand([rows, tokens.length]);
    return decoder.call(input, { cross, caches, ...extras });
  }
}
