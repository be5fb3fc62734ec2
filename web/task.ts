/** Runs the chosen task, and holds one model at a time. */
import { align, loadModel, type Model, type Progress, type Transcript, transcribe } from "ossicle";
import { addToDraft } from "./result.js";
import type { Settings } from "./settings.js";
import { showProgress, showStage } from "./status.js";

let held: Model | undefined;
let heldAs = "";

export async function runTask(file: File, settings: Settings, signal: AbortSignal): Promise<Transcript> {
  const { text, language, device } = settings;
  const model = await modelFor(settings, signal);
  const status = text === undefined ? "Transcribing…" : "Aligning…";
  showStage(status);
  const options = { model, language, device, signal, onProgress: (step: Progress) => showProgress(status, step) };
  return text === undefined ? transcribe(file, { ...options, onSegment: addToDraft }) : align(file, text, options);
}

/** It is asked for at each run, which costs nothing while the engine holds it, and notices a folder that has changed. */
async function modelFor({ model: name, device }: Settings, signal: AbortSignal): Promise<Model> {
  if (heldAs !== `${device} ${name}`) releaseModel();
  showStage("Loading the model…");
  const onProgress = (step: Progress): void => showProgress("Downloading the model…", step);
  const model = await loadModel(name, { device, signal, onProgress });
  releaseModel();
  [held, heldAs] = [model, `${device} ${name}`];
  return model;
}

export function releaseModel(): void {
  held?.dispose();
  held = undefined;
}
