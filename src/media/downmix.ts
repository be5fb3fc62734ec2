/** Hysteresis thresholds for phase cancellation: the mean's energy as a share of the first channel's. */
const [CANCELLED_SHARE, RESTORED_SHARE] = [0.02, 0.15];
/** 10 to 30 ms. An edit can change the phase at any point. */
const STEP_SAMPLES = 512;

export function meanOf(channels: readonly Float32Array[]): Float32Array {
  if (channels.length === 1) return channels[0];
  const mean = new Float32Array(channels[0].length);
  for (const channel of channels) {
    for (let i = 0; i < mean.length; i++) mean[i] += channel[i] / channels.length;
  }
  return mean;
}

/** Downmixes by averaging, but takes the first channel wherever a stereo pair is out of phase and would cancel. */
export function phaseSafeDownmixer(): (channels: readonly Float32Array[]) => Float32Array {
  let isCancelled = false;
  return (channels) => {
    const mixed = meanOf(channels);
    if (channels.length !== 2) return mixed;
    for (let start = 0; start < mixed.length; start += STEP_SAMPLES) {
      const [mean, first] = [mixed, channels[0]].map((samples) => samples.subarray(start, start + STEP_SAMPLES));
      isCancelled = energyOf(mean) < (isCancelled ? RESTORED_SHARE : CANCELLED_SHARE) * energyOf(first);
      if (isCancelled) mean.set(first);
    }
    return mixed;
  };
}

function energyOf(samples: Float32Array): number {
  let energy = 0;
  for (let i = 0; i < samples.length; i++) energy += samples[i] * samples[i];
  return energy;
}
