import type { Precision } from "../../core/dtype.js";
import { type Preempt, runPreemptibly } from "../../core/steps.js";
import type { Device } from "../../core/storage.js";
import type { PrepackedKeyValues } from "../../nn/attention/prepacked-attention.js";
import { scope, scopedSteps } from "../../tensor/scope.js";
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
  /** `cross` has an entry for each of the decoder's layers. */
  private constructor(readonly cross: PrepackedKeyValues[]) {}

  static async of(network: Network, samples: Float32Array, preempt?: Preempt): Promise<EncodedWindow> {
    const { config, device, precision, encoder, decoder } = network;
    const steps = scopedSteps(function* () {
      const encoded = yield* scopedSteps(() => encoder.steps(featuresOf(samples, config, device)));
      return decoder.layers.map(({ cross }) => scope(() => cross.keysAndValues(encoded, precision)));
    });
    return new EncodedWindow(await runPreemptibly(steps, preempt));
  }

  [Symbol.dispose](): void {
    for (const part of this.cross.flatMap(({ key, value }) => [key, value])) part.dispose();
  }
}
