import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readAudio } from "ossicle/audio";
import { SAMPLE, temporaryFolder, wavOf } from "./files.ts";

const { samples } = await readAudio(SAMPLE);

/** Seconds of the sample, and a transcript. reference/training.py has the same. */
export const CLIPS = [
  [0, 6, "THE SEA IS THIN"],
  [1, 7.5, "NOON TO TEN"],
  [0.5, 7, "SHE HAS AN OASIS"],
  [2, 5, "HI"],
];

export const SHORT_CLIPS = Array.from({ length: 8 }, (_, index) => [
  index / 2,
  index / 2 + 1,
  ["SEA", "TIN", "ON HI"][index % 3],
]);

/** An audiofolder whose clips are 0.wav and so on, from line 2 of its table. */
export function datasetOf(clips, moreRows = []) {
  const folder = temporaryFolder();
  const rows = clips.map(([start, end, text], index) => {
    writeFileSync(join(folder, `${index}.wav`), wavOf([samples.subarray(start * 16_000, end * 16_000)], 16_000));
    return `${index}.wav,"${text}"`;
  });
  writeFileSync(join(folder, "metadata.csv"), ["file_name,transcription", ...rows, ...moreRows].join("\n"));
  return folder;
}

/** The weights, the checkpoint and the plot, to compare runs by. */
export const resultsIn = (folder) =>
  ["model.safetensors", "training.checkpoint", "training.svg"].map((name) =>
    readFileSync(join(folder, name), "base64"),
  );
