import { existsSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { loadModel, type Model } from "ossicle";
import { readAudio } from "ossicle/audio";
import { readDataset } from "../dist/tasks/dataset/dataset.node.js";
import { dataPath, workPath } from "./files.ts";

export const loadDefaultModel = (): Promise<Model> =>
  loadModel("facebook/wav2vec2-base-960h", { precision: "float32" });

/** The file of the model's logits for some samples, which is kept under `name` for later runs. */
export async function logitsFile(model: Model, name: string, samples: () => Promise<Float32Array>): Promise<string> {
  const path = workPath(`${name}.f32`);
  if (existsSync(path)) return path;
  using logits = await model.logits(await samples());
  writeFileSync(path, logits.data());
  return path;
}

/** Each clip of a folder of the test data: its file, its text and the file of its logits. */
export async function clipsWithLogits(
  model: Model,
  folder: string,
): Promise<{ path: string; text: string; logits: string }[]> {
  const clips = [];
  for (const { path, text } of (await readDataset(dataPath(folder))).examples) {
    clips.push({
      path,
      text,
      logits: await logitsFile(model, basename(path), async () => (await readAudio(path)).samples),
    });
  }
  return clips;
}
