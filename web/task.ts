/** Runs the chosen task, and holds one model at a time. */
import { align, loadModel, type Model, type Progress, type Transcript, transcribe } from "ossicle";
import { addToDraft } from "./result.js";
import type { Settings } from "./settings.js";
import { showProgress, showStage } from "./status.js";

let held: { model: Model; name: string; device: Settings["device"] } | undefined;

export async function runTask(file: File, settings: Settings, signal: AbortSignal): Promise<Transcript> {
  const { text, language, device } = settings;
  const model = await modelFor(settings, signal);
  const status = text === undefined ? "Transcribing…" : "Aligning…";
  showStage(status);
  const options = { model, language, device, signal, onProgress: (step: Progress) => showProgress(status, step) };
  return text === undefined ? transcribe(file, { ...options, onSegment: addToDraft }) : align(file, text, options);
}

async function modelFor({ model: name, device }: Settings, signal: AbortSignal): Promise<Model> {
  if (held?.name === name && held.device === device) return held.model;
  releaseModel();
  showStage("Loading the model…");
  const onProgress = (step: Progress): void => showProgress("Downloading the model…", step);
  held = { model: await loadModel(name, { device, signal, onProgress }), name, device };
  return held.model;
}

export function releaseModel(): void {
  held?.model.dispose();
  held = undefined;
}
