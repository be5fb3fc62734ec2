/** Fills the text box from a file. */
import { decodeText } from "../dist/text/decode-text.js";
import { MAX_CHARACTERS } from "../dist/text/script.js";
import { page } from "./elements.js";
import { setStatus, showError } from "./status.js";

export function setUpTextInput(): void {
  page.textFile.onchange = () => {
    const [file] = page.textFile.files ?? [];
    if (file) chooseText(file).catch(showError);
    page.textFile.value = "";
  };
}

export async function chooseText(file: File): Promise<void> {
  if (file.size > 3 * MAX_CHARACTERS) throw new Error(`Cannot read ${file.name}: it is too large for a text.`);
  const content = decodeText(new Uint8Array(await file.arrayBuffer()));
  if ("problem" in content) throw new Error(`Cannot read ${file.name} as text. Save it as UTF-8, or paste its text.`);
  page.text.value = content.text;
  page.align.click();
  setStatus(`Read the text of ${file.name}.`);
}
