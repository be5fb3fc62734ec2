/** Files can be dropped anywhere on the page, since one that missed its box would replace the page. */
import { chooseAudio, isRecording } from "./audio-input.js";
import { page } from "./elements.js";
import { showError } from "./status.js";
import { chooseText } from "./text-input.js";

export function setUpDrops(): void {
  const isBusy = (): boolean => page.settings.disabled || isRecording();
  document.ondragover = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (isBusy()) event.dataTransfer.dropEffect = "none";
    else page.drop.classList.toggle("over", event.target !== page.text);
  };
  document.ondragleave = () => page.drop.classList.remove("over");
  document.ondrop = (event) => {
    const files = Array.from(event.dataTransfer?.files ?? []);
    if (files.length === 0) return;
    event.preventDefault();
    page.drop.classList.remove("over");
    if (isBusy()) return;
    const isText = ({ name, type }: File): boolean =>
      /\.(srt|vtt|ass|ssa|txt|sbv|ttml|lrc)$/i.test(name) ||
      (event.target === page.text && !/^(audio|video)\//.test(type));
    const [texts, recordings] = [files.filter(isText), files.filter((file) => !isText(file))];
    if (texts.length > 1 || recordings.length > 1)
      return showError(new Error("Drop one recording and one text at a time."));
    if (recordings[0]) chooseAudio(recordings[0]);
    if (texts[0]) chooseText(texts[0]).catch(showError);
  };
}
