/** The page's elements, by the ids in index.html. */
function find<Kind extends HTMLElement>(id: string, kind: new () => Kind): Kind {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new Error(`index.html has no ${kind.name} "${id}".`);
}

export const page = {
  form: find("form", HTMLFormElement),
  settings: find("settings", HTMLFieldSetElement),
  drop: find("drop", HTMLElement),
  file: find("file", HTMLInputElement),
  fileName: find("file-name", HTMLElement),
  fileNote: find("file-note", HTMLElement),
  record: find("record", HTMLButtonElement),
  sample: find("sample", HTMLButtonElement),
  live: find("live", HTMLButtonElement),
  recordings: find("recordings", HTMLElement),
  align: find("align", HTMLInputElement),
  textField: find("text-field", HTMLElement),
  text: find("text", HTMLTextAreaElement),
  textFile: find("text-file", HTMLInputElement),
  model: find("model", HTMLSelectElement),
  otherField: find("other-field", HTMLElement),
  other: find("other", HTMLInputElement),
  language: find("language", HTMLSelectElement),
  device: find("device", HTMLSelectElement),
  start: find("start", HTMLButtonElement),
  work: find("work", HTMLElement),
  progress: find("progress", HTMLProgressElement),
  amount: find("amount", HTMLElement),
  cancel: find("cancel", HTMLButtonElement),
  status: find("status", HTMLElement),
  error: find("error", HTMLElement),
  result: find("result", HTMLElement),
  resultName: find("result-name", HTMLElement),
  resultTitle: find("result-title", HTMLElement),
  downloads: find("downloads", HTMLFieldSetElement),
  audio: find("audio", HTMLAudioElement),
  empty: find("empty", HTMLElement),
  draft: find("draft", HTMLElement),
  partial: find("partial", HTMLElement),
  viewer: find("viewer", HTMLElement),
  runtime: find("runtime", HTMLElement),
};
