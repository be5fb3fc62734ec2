/** Turns speech into discrete units: k-means over the features of one of wav2vec2's layers. */
import { loadModel } from "ossicle";
import { readAudio } from "ossicle/audio";
import { quantize } from "ossicle/sequence";
import { arange, scope } from "ossicle/tensor";

const [UNITS, ROUNDS] = [24, 10];

using model = await loadModel("facebook/wav2vec2-base-960h");
const { samples } = await readAudio(process.argv[2] ?? "samples/welcome.flac", { sampleRate: model.sampleRate });
using features = await model.features(samples, { layer: 6 });

const units = scope(() => {
  const frames = features.squeeze(0);
  const names = arange(UNITS, { dtype: "int32" });
  let codebook = frames.indexSelect(0, names.mul(Math.floor(frames.size(0) / UNITS)));
  for (let round = 0; round < ROUNDS; round++) {
    // [units, frames]: 1 where a frame belongs to a unit.
    const members = quantize(frames, codebook).indices.eq(names.unsqueeze(1)).cast("float32");
    const counts = members.sum(1, { keepDims: true });
    codebook = counts.eq(0).select(codebook, members.matmul(frames).div(counts));
  }
  return Array.from(quantize(frames, codebook).indices.data());
});
console.log(units.filter((unit, frame) => unit !== units[frame - 1]).join(" "));
