/** The benchmarks on a GPU, against PyTorch on CUDA. Each timing ends with a device synchronisation. */
import { GPU_OPERATION_RACES } from "./operations.ts";
import { ON_GPU } from "./runtimes/index.ts";
import { raceCtcLoss, raceTrainingStep, raceWav2vec2 } from "./speed.ts";

export const GPU_RACES = {
  "wav2vec2 10 s": () => raceWav2vec2(10, "float32", ON_GPU, 25),
  "wav2vec2 30 s": () => raceWav2vec2(30, "float32", ON_GPU, 25),
  ...GPU_OPERATION_RACES,
  "ctc 150 frames, 40 labels, 28 classes, batch 64": () => raceCtcLoss(150, 40, 28, 64, ON_GPU),
  "ctc 150 frames, 20 labels, 5,000 classes, batch 64": () => raceCtcLoss(150, 20, 5000, 64, ON_GPU),
  "ctc 1,000 frames, 200 labels, 32 classes, batch 16": () => raceCtcLoss(1000, 200, 32, 16, ON_GPU),
  "training step 2 x 5 s": () => raceTrainingStep(ON_GPU),
};
