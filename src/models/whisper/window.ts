import type { Precision } from "../../core/dtype.js";
import type { Device } from "../../core/storage.js";
import type { PrepackedKeyValues } from "../../nn/attention/prepacked-attention.js";
import { scope } from "../../tensor/scope.js";
import type { Config } from "./config.js";
import { featuresOf } from "./features.js";
import type { Decoder, Encoder } from "./network.js";

export interface Network {
  readonly config: Config;
  readonly device: Device;
  readonly precision: Precision;
  readonly encoder: Encoder;
  readonly decoder: Decoder;
}

/** One window of audio, as the decoder attends to it. */
export class EncodedWindow implements Disposable {
  /** For each of the decoder's layers. */
  readonly cross: PrepackedKeyValues[];

  constructor({ config, device, precision, encoder, decoder }: Network, samples: Float32Array) {
    using encoded = scope(() => encoder.call(featuresOf(samples, config, device)));
    this.cross = scope(() => decoder.layers.map(({ cross }) => scope(() => cross.keysAndValues(encoded, precision))));
  }

  [Symbol.dispose](): void {
    for (const part of this.cross.flatMap(({ key, value }) => [key, value])) part.dispose();
  }
}
