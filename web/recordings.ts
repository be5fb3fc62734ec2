/** What was recorded exists nowhere else, so each recording stays listed, to use again or to save. */
import { download } from "./download.js";
import { page } from "./elements.js";

const unsaved = new Set<File>();

export function keepRecording(data: Blob, use: (file: File) => void): File {
  const label = `Recording ${page.recordings.children.length + 1}`;
  const extension = /^\w+\/(\w+)/.exec(data.type)?.[1] ?? "webm";
  const file = new File([data], `${label}.${extension}`, { type: data.type });
  function save(): void {
    download(file.name, file);
    unsaved.delete(file);
  }
  const button = (textContent: string, onclick: () => void): HTMLElement =>
    Object.assign(document.createElement("button"), {
      type: "button",
      className: "button",
      textContent,
      ariaLabel: `${textContent} ${label}`,
      onclick,
    });
  page.recordings.appendChild(document.createElement("li")).append(
    label,
    button("Use", () => use(file)),
    button("Save", save),
  );
  unsaved.add(file);
  window.onbeforeunload = (event) => {
    if (unsaved.size > 0) event.preventDefault();
  };
  return file;
}
