/** The form's choices: which of them apply, and what they come to. */
import type { LoadOptions } from "ossicle";
import { page } from "./elements.js";
import { markDownloaded, restoreModelChoice, saveModelChoice } from "./models.js";

export interface Settings {
  readonly model: string;
  readonly device: LoadOptions["device"];
  readonly language: string | undefined;
  /** The text to align. Without one, the task is to transcribe. */
  readonly text: string | undefined;
}

/** Those that Whisper knows best. It detects the others too. */
const LANGUAGES = (
  "af ar az be bg bs ca cs cy da de el en es et fa fi fr gl he hi hr hu hy id is it ja kk kn ko lt lv mi mk mr ms ne " +
  "nl no pl pt ro ru sk sl sr sv sw ta th tl tr uk ur vi zh"
).split(" ");

/** The user's choice, which is restored after a task that the model cannot do. */
let chosenModel = 0;

export function setUpSettings(): void {
  const names = new Intl.DisplayNames("en", { type: "language" });
  const options = LANGUAGES.map((tag) => new Option(names.of(tag), tag));
  page.language.append(...options.sort((a, b) => a.text.localeCompare(b.text)));
  page.model.addEventListener("change", () => {
    chosenModel = page.model.selectedIndex;
    saveModelChoice();
  });
  page.other.addEventListener("input", saveModelChoice);
  page.form.addEventListener("change", showWhatApplies);
  // After Back, a browser puts the fields' values in again without an event, some of them only after this one.
  addEventListener("pageshow", () => setTimeout(showWhatApplies));
  restoreModelChoice();
  chosenModel = page.model.selectedIndex;
  showWhatApplies();
  markDownloaded();
}

/** Throws if something is missing, and puts the cursor there. */
export function readSettings(): Settings {
  return {
    text: page.align.checked ? filledIn(page.text, "Paste the text to align.") : undefined,
    model: page.model.value || filledIn(page.other, "Give the model's name or its folder's URL.").trim(),
    device: page.device.value as Settings["device"],
    language: (!page.language.disabled && page.language.value) || undefined,
  };
}

function filledIn(field: HTMLInputElement | HTMLTextAreaElement, request: string): string {
  if (field.value.trim()) return field.value;
  field.focus();
  throw new Error(request);
}

/** Only a CTC model aligns, and when it transcribes it has no choice of language. */
function showWhatApplies(): void {
  const isAligning = page.align.checked;
  const models = Array.from(page.model.options);
  for (const model of models) model.disabled = isAligning && model.dataset.kind === "whisper";
  page.model.selectedIndex = models[chosenModel].disabled ? models.findIndex((model) => !model.disabled) : chosenModel;
  const isCtc = models[page.model.selectedIndex].dataset.kind === "ctc";

  page.textField.hidden = !isAligning;
  page.live.hidden = isAligning;
  page.otherField.hidden = page.model.value !== "";
  page.language.disabled = isCtc && !isAligning;
  if (page.language.disabled) page.language.value = "";
  page.language.options[0].text = isAligning || isCtc ? "Default" : "Detect";
  page.start.textContent = isAligning ? "Align" : "Transcribe";
}
