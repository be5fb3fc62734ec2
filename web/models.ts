/** What the page knows of models from earlier visits. */
import { readCached } from "../dist/checkpoint/hub/cache.browser.js";
import { hubFolderOf } from "../dist/checkpoint/hub/settings.browser.js";
import { page } from "./elements.js";

const KEY = "ossicle-model";

/** Storage may be turned off, and a choice is then only forgotten. */
export function saveModelChoice(): void {
  try {
    localStorage.setItem(KEY, JSON.stringify([page.model.value, page.other.value]));
  } catch {}
}

export function restoreModelChoice(): void {
  try {
    const [model, other] = JSON.parse(localStorage.getItem(KEY) ?? "[]");
    if (!Array.from(page.model.options).some(({ value }) => value === model)) return;
    [page.model.value, page.other.value] = [model, other];
  } catch {}
}

export async function markDownloaded(): Promise<void> {
  for (const option of Array.from(page.model.options).filter(({ value }) => value !== "")) {
    option.dataset.label ??= option.text;
    const cached = await readCached(`${hubFolderOf(option.value)}model.safetensors`);
    option.text = cached?.content ? option.dataset.label.replace(/\d+ MB$/, "downloaded") : option.dataset.label;
  }
}
