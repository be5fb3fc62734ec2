/** Finds how long each letter lasts, as a text-to-speech model learns it, and expands the letters to frames again. */
import { loadModel } from "ossicle";
import { readAudio } from "ossicle/audio";
import { monotonicAlign, regulateLength } from "ossicle/sequence";
import { eye, scope, tensor } from "ossicle/tensor";

const TEXT =
  "THE SMALLEST BONES IN THE BODY CARRY EVERY SOUND WE HEAR THIS SENTENCE WAS TURNED INTO TEXT ON YOUR OWN COMPUTER";

using model = await loadModel("facebook/wav2vec2-base-960h");
const { vocabulary, frameSeconds, sampleRate } = model;
using logits = await model.logits((await readAudio("samples/welcome.flac", { sampleRate })).samples);

scope(() => {
  const letters = tensor(vocabulary.encode(TEXT), { dtype: "int32" });
  // [1, letters, frames]: how likely each letter is in each frame.
  const scores = logits.softmax(-1).indexSelect(2, letters).transpose(1, 2);
  const { durations } = monotonicAlign(scores);
  for (const [index, frames] of durations.data().slice(0, 12).entries())
    console.log(`${TEXT[index]} ${(frames * frameSeconds).toFixed(2)} s`);

  const expanded = regulateLength(eye(vocabulary.size).indexSelect(0, letters).unsqueeze(0), durations).values;
  const predicted = logits.argmax(-1);
  const [agreeing, spikes] = [expanded.argmax(-1).eq(predicted), predicted.ne(vocabulary.blank)].map((frames) =>
    frames.sum().item(),
  );
  console.log(`The expanded letters and the model agree on ${Math.round((100 * agreeing) / spikes)}% of its spikes.`);
});
