/** Voice activity detection by a temporal convolutional network on log-mel patches. `scripts/train-vad/` trains it. */

import { logMel } from "../../audio/spectrum/mel.js";
import { Conv1d } from "../../nn/conv/conv1d.js";
import { Linear } from "../../nn/linear.js";
import { Module } from "../../nn/module.js";
import type { Weights } from "../../nn/weights.js";
import { fuse, pad } from "../../tensor/combine.js";
import type { Tensor } from "../../tensor/tensor.js";
import { DETECTION } from "../capabilities.js";

export const { sampleRate: SAMPLE_RATE, hop: FRAME_SAMPLES } = DETECTION;
export const MEL_BANDS = 64;
const FFT_SAMPLES = 512;
/** Patches of the spectrogram share their weights, so that harmonics and glides are detected at any pitch. */
const PATCH = { frames: 5, bands: 10, step: 3, hidden: 32, features: 8 };
const PATCHES = (MEL_BANDS - PATCH.bands) / PATCH.step + 1;
const WIDTH = 48;
/** The left and right context of each dilated convolution of three taps. The last is causal, to limit latency. */
const BLOCKS = [...[1, 2, 4, 8, 16].map((dilation) => ({ back: dilation, ahead: dilation })), { back: 64, ahead: 0 }];
/** Levels are relative to the maximum over these frames, which makes them invariant to gain. */
const PEAK = { back: 60, ahead: 8 };
/** In natural log of power: 70 dB. */
const DYNAMIC_RANGE = 16;

/** The receptive field in frames on each side, with the FFT window and the patches. */
export const CONTEXT = [...BLOCKS, PEAK, { back: 3, ahead: 3 }].reduce((total, { back, ahead }) => ({
  back: total.back + back,
  ahead: total.ahead + ahead,
}));

const relativeLevel = fuse((level, peak) => level.sub(peak).maximum(-DYNAMIC_RANGE).div(4).add(2));

/** `[batch, frames * FRAME_SAMPLES]` to `[batch, MEL_BANDS, frames]`. The caller opens the scope. */
export function spectrogramOf(samples: Tensor): Tensor {
  const margin = (FFT_SAMPLES - FRAME_SAMPLES) / 2;
  const framing = { nFft: FFT_SAMPLES, hopLength: FRAME_SAMPLES, center: false };
  // Lossy codecs and resamplers differ above 7 kHz.
  return logMel(pad(samples, [margin, margin]), { ...framing, nMels: MEL_BANDS, fMin: 50, fMax: 7000, floor: 1e-14 });
}

export class VadNetwork extends Module {
  readonly patch: Linear[];
  readonly stem: Linear;
  readonly blocks: Conv1d[];
  readonly head: Conv1d;

  constructor(weights: Weights) {
    super();
    this.patch = [
      new Linear(PATCH.frames * PATCH.bands, PATCH.hidden, { weights: weights.part("patch").part(0) }),
      new Linear(PATCH.hidden, PATCH.features, { weights: weights.part("patch").part(1) }),
    ];
    this.stem = new Linear(PATCHES * PATCH.features, WIDTH, { weights: weights.part("stem") });
    this.blocks = BLOCKS.map(
      ({ back, ahead }, index) =>
        new Conv1d(WIDTH, WIDTH, 3, { dilation: (back + ahead) / 2, weights: weights.part("blocks").part(index) }),
    );
    this.head = new Conv1d(WIDTH, 1, 1, { weights: weights.part("head") });
  }

  /** `[batch, MEL_BANDS, frames]` to the log odds of speech, `[batch, frames]`. */
  forward(spectrogram: Tensor): Tensor {
    const peaks = pad(spectrogram.max(1), [PEAK.back, PEAK.ahead], { value: -Infinity })
      .unfold(1, PEAK.back + 1 + PEAK.ahead, 1)
      .max(2);
    const levels = relativeLevel(spectrogram, peaks.unsqueeze(1)).transpose(1, 2);
    // [batch, frames, PATCHES, values]
    const patches = pad(levels, [0, 0, PATCH.frames >> 1, PATCH.frames >> 1])
      .unfold(1, PATCH.frames, 1)
      .unfold(2, PATCH.bands, PATCH.step)
      .flatten(3);
    const features = this.patch.reduce((x, layer) => layer.call(x, { activation: "gelu" }), patches);
    let x = this.stem.call(features.flatten(2), { activation: "relu" }).transpose(1, 2);
    for (const [index, { back, ahead }] of BLOCKS.entries()) {
      const padded = pad(x.transpose(1, 2), [0, 0, back, ahead]).transpose(1, 2);
      x = this.blocks[index].call(padded, { activation: "relu", residual: x });
    }
    return this.head.call(x).squeeze(1);
  }
}
