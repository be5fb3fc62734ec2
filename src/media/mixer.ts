/** Below this share of the channels' energy, their mean has all but cancelled. */
const CANCELLED_SHARE = 0.02;

export function meanOf(channels: readonly Float32Array[]): Float32Array {
  if (channels.length === 1) return channels[0];
  const mean = new Float32Array(channels[0].length);
  for (const channel of channels) {
    for (let i = 0; i < mean.length; i++) mean[i] += channel[i] / channels.length;
  }
  return mean;
}

/** Gives the mean of the channels, unless a miswired cable put them in opposite phase: then it gives the first. */
export function audibleMixer(): (channels: readonly Float32Array[]) => Float32Array {
  let [meanEnergy, firstEnergy] = [0, 0];
  return (channels) => {
    const mean = meanOf(channels);
    if (channels.length !== 2) return mean;
    meanEnergy += energyOf(mean);
    firstEnergy += energyOf(channels[0]);
    return meanEnergy < CANCELLED_SHARE * firstEnergy ? channels[0] : mean;
  };
}

function energyOf(samples: Float32Array): number {
  let energy = 0;
  for (let i = 0; i < samples.length; i++) energy += samples[i] * samples[i];
  return energy;
}
