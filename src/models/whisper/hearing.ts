import { logMel } from "../../audio/spectrum/mel.js";
import type { Device } from "../../core/storage.js";
import { KeyValueCache } from "../../nn/attention/key-value-cache.js";
import type { Step } from "../../sequence/stepping.js";
import { pad } from "../../tensor/combine.js";
import { tensor, zeros } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Config } from "./config.js";
import type { Memory } from "./layers.js";
import type { Decoder, DecoderState, Encoder } from "./network.js";

export const SAMPLE_RATE = 16_000;
/** From one of the encoder's frames to the next, in samples. It is two hops of the spectrogram. */
export const FRAME_SAMPLES = 320;
export const FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE;

export interface Network {
  readonly config: Config;
  readonly device: Device;
  readonly encoder: Encoder;
  readonly decoder: Decoder;
}

/** A window of sound, padded with silence, as `[1, mels, 2 * frames]`. It is for the caller's scope. */
export function featuresOf(
  samples: Float32Array,
  { max_source_positions: frames, num_mel_bins: nMels }: Config,
  device?: Device,
): Tensor {
  const padded = pad(tensor(samples, { device }), [0, frames * FRAME_SAMPLES - samples.length]);
  const decades = logMel(padded, { nMels })
    .narrow(1, 0, 2 * frames)
    .div(Math.LN10);
  return decades
    .maximum(decades.max().sub(8))
    .map((level) => level.add(4).div(4))
    .unsqueeze(0);
}

/** One window of sound, encoded, and the ways to run the decoder on it. */
export class Hearing implements Disposable {
  private readonly memories: Memory[];
  private readonly caches: KeyValueCache[] = [];

  constructor(
    private readonly network: Network,
    samples: Float32Array,
  ) {
    const { config, device, encoder, decoder } = network;
    using sound = scope(() => encoder.call(featuresOf(samples, config, device)));
    this.memories = scope(() => decoder.layers.map(({ cross }) => scope(() => cross.remember(sound))));
  }

  /** The probability of each token after one that stands alone. */
  async after(token: number): Promise<Float32Array> {
    using probabilities = scope(() => this.network.decoder.logits(this.begin([token], 1, 1)).softmax(-1));
    return (await probabilities.read()) as Float32Array;
  }

  /** A step for `generate` or `beamSearch` that goes on from `opening`, in place of their start token. */
  stepFrom(opening: readonly number[]): (...parameters: Parameters<Step>) => Tensor {
    const { config, device, decoder } = this.network;
    return (tokens, { index, parents }) =>
      scope(() => {
        if (index === 0)
          return decoder.logits(this.begin(opening, parents.length, config.max_target_positions).slice(null, -1));
        if (parents.some((parent, row) => parent !== row)) for (const cache of this.caches) cache.reorder(parents);
        return decoder.logits(
          decoder.call(tokens.on(device).unsqueeze(1), { memories: this.memories, caches: this.caches }).squeeze(1),
        );
      });
  }

  /**
   * Where some heads look while each of `tokens` is the input: scores of `[heads, tokens, frames]`, before the softmax.
   */
  attentionOver(tokens: readonly number[], heads: readonly (readonly [number, number])[], frames: number): Tensor {
    return scope(() => {
      const chosen = zeros([heads.length, tokens.length, frames], { device: this.network.device });
      this.begin(tokens, 1, tokens.length, (watched, scores) => {
        for (const [place, [layer, head]] of heads.entries()) {
          if (layer === watched) chosen.slice(place).copy_(scores.slice(0, head, null, [0, frames]));
        }
      });
      return chosen;
    });
  }

  [Symbol.dispose](): void {
    for (const part of [...this.caches, ...this.memories.flatMap(({ key, value }) => [key, value])]) part.dispose();
  }

  /** Starts anew, with the same tokens in every row. */
  private begin(tokens: readonly number[], rows: number, capacity: number, watch?: DecoderState["watch"]): Tensor {
    const [{ memories }, { device }] = [this, this.network];
    for (const cache of this.caches.splice(0)) cache.dispose();
    for (const { key } of memories)
      this.caches.push(new KeyValueCache({ batch: rows, heads: key.size(0), capacity, width: key.size(1), device }));
    return this.network.decoder.call(tensor(Int32Array.from(tokens), { device }).expand([rows, tokens.length]), {
      memories,
      caches: this.caches,
      watch,
    });
  }
}
