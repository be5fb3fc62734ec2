/** Runs the chosen task, and holds one model at a time. */
import { align, loadModel, type Model, type Progress, type Transcript, transcribe } from "ossicle";
import { appendPartial } from "./result.js";
import type { Settings } from "./settings.js";
import { showProgress, showStage } from "./status.js";

let loaded: Model | undefined;
let loadedKey = "";

export async function runTask(file: File, settings: Settings, signal: AbortSignal): Promise<Transcript> {
  const { text, language, device } = settings;
  const model = await modelFor(settings, signal);
  const status = text === undefined ? "Transcribing…" : "Aligning…";
  showStage(status);
  const options = { model, language, device, signal, onProgress: (step: Progress) => showProgress(status, step) };
  return text === undefined ? transcribe(file, { ...options, onSegment: appendPartial }) : align(file, text, options);
}

/** Calls `loadModel` on each run, which is free while the engine caches the model, and detects a changed folder. */
export async function modelFor({ model: name, device }: Settings, signal: AbortSignal): Promise<Model> {
  if (loadedKey !== `${device} ${name}`) releaseModel();
  showStage("Loading the model…");
  const onProgress = (step: Progress): void => showProgress("Downloading the model…", step);
  const model = await loadModel(name, { device, signal, onProgress });
  releaseModel();
  [loaded, loadedKey] = [model, `${device} ${name}`];
  return model;
}

export function releaseModel(): void {
  loaded?.dispose();
  loaded = undefined;
}
