import { logMel } from "../../audio/spectrum/mel.js";
import type { Device } from "../../core/storage.js";
import { pad } from "../../tensor/combine.js";
import { tensor } from "../../tensor/create.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Config } from "./config.js";

export const SAMPLE_RATE = 16_000;
/** From one of the encoder's frames to the next, in samples. It is two hops of the spectrogram. */
export const FRAME_SAMPLES = 320;
export const FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE;
const FLOOR = 1e-10;

/** Whisper's log-mel features of a zero-padded window, as `[1, mels, 2 * frames]`. The caller opens the scope. */
export function featuresOf(
  samples: Float32Array,
  { max_source_positions: frames, num_mel_bins: nMels }: Config,
  device?: Device,
): Tensor {
  // Only the frames that overlap the samples are computed. The others have the spectrogram's floor.
  const length = Math.min(samples.length + 2 * FRAME_SAMPLES, frames * FRAME_SAMPLES);
  const mel = logMel(pad(tensor(samples, { device }), [0, length - samples.length]), { nMels, floor: FLOOR });
  const known = Math.min(mel.size(1), 2 * frames);
  const log10Mel = pad(mel.narrow(1, 0, known).div(Math.LN10), [0, 2 * frames - known], { value: Math.log10(FLOOR) });
  return log10Mel
    .maximum(log10Mel.max().sub(8))
    .map((level) => level.add(4).div(4))
    .unsqueeze(0);
}
