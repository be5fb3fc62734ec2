import { melSpectrogram } from "../../audio/spectrum/mel.js";
import type { Device } from "../../core/storage.js";
import { fuse, pad } from "../../tensor/combine.js";
import { arange, tensor } from "../../tensor/create.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { FeatureConfig } from "./config.js";

const LOG_OFFSET = 2 ** -24;
const NORMALISE_EPS = 1e-5;

const emphasised = fuse((sample, before, share) => sample.sub(before.mul(share)));
const standardised = fuse((level, mean, deviation) => level.sub(mean).div(deviation.add(NORMALISE_EPS)));

/**
 * Log-mel features, with each bin normalised over the clip, as `[1, frames, bins]`. There is a frame for each whole hop,
 * and there must be two. The caller opens the scope.
 */
export function featuresOf(samples: Float32Array, config: FeatureConfig, device?: Device): Tensor {
  const { sampling_rate: sampleRate, feature_size: nMels, n_fft: nFft, hop_length: hopLength, win_length } = config;
  const waveform = tensor(samples, { device });
  const signal = emphasised(waveform, pad(waveform, [1, 0]).narrow(0, 0, samples.length), config.preemphasis ?? 0);
  // The symmetric Hann window.
  const window = arange(win_length, { device }).map((index) =>
    index
      .mul(Math.PI / (win_length - 1))
      .sin()
      .pow(2),
  );
  const levels = melSpectrogram(signal, { sampleRate, nMels, nFft, hopLength, window, padMode: "constant" })
    .narrow(1, 0, Math.floor(samples.length / hopLength))
    .map((power) => power.add(LOG_OFFSET).log())
    .transpose(0, 1);
  return standardised(levels, levels.mean(0), levels.std(0)).unsqueeze(0);
}
