/** Progress and errors. A screen reader announces each stage once, and not every step of it. */
import type { Progress } from "ossicle";
import { page } from "./elements.js";
import { messageForPage } from "./messages.js";

export function clock(seconds: number): string {
  const whole = Math.floor(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export function setStatus(status: string): void {
  if (page.status.textContent !== status) page.status.textContent = status;
  page.error.textContent = "";
}

export function setStatusInView(status: string): void {
  setStatus(status);
  scrollTo(page.status);
}

export function showError(error: unknown): void {
  page.status.textContent = "";
  page.error.textContent = messageForPage(error);
  scrollTo(page.error);
}

/** Waits for the form's next layout. */
function scrollTo(element: HTMLElement): void {
  requestAnimationFrame(() => element.scrollIntoView({ block: "nearest" }));
}

export function setWorking(isWorking: boolean): void {
  const hadFocus = page.form.contains(document.activeElement);
  page.settings.disabled = isWorking;
  page.start.hidden = isWorking;
  page.work.hidden = !isWorking;
  // Not Cancel, which a second press of the key would hit.
  if (hadFocus) (isWorking ? page.work : page.start).focus({ preventScroll: true });
}

/** A stage whose length is not known yet. */
export function showStage(status: string): void {
  setStatus(status);
  page.progress.removeAttribute("value");
  page.amount.textContent = "";
}

export function showProgress(status: string, { stage, done, total }: Progress): void {
  showStage(status);
  const amount = stage === "download" ? (bytes: number): string => `${(bytes / 1e6).toFixed(0)} MB` : clock;
  page.amount.textContent = total ? `${amount(done)} of ${amount(total)}` : amount(done);
  // The first window can take a while, and an empty bar would look stuck.
  if (total && done > 0) page.progress.value = done / total;
}
