import type { Progress } from "../core/task-context.js";
import { printable } from "./print.js";
import { bytes, clock } from "./units.js";

const LABELS = { check: "Checking", evaluate: "Evaluating", train: "Training" };
const BAR_WIDTH = 24;
export const CLEAR_LINE = "\r\x1b[2K";

/** Shows progress on standard error: a bar with the time remaining on a terminal, and elsewhere only the downloads. */
export class ProgressBar implements Disposable {
  /** Names what is being transcribed. */
  subject = "";
  /** One for each stage, so that the evaluations within training do not reset its rate estimate. */
  private readonly phases = new Map<string, { label: string; startedAt: number; doneAtStart: number }>();
  /** Each file of a batch would repeat them. */
  private readonly notices = new Set<string>();
  private isDrawn = false;

  constructor(
    private readonly quiet = false,
    private readonly stream: NodeJS.WriteStream = process.stderr,
  ) {}

  readonly update = (progress: Progress): void => {
    if (this.quiet) return;
    const { stage, done, total, file, retrySeconds, notice } = progress;
    if (notice !== undefined) {
      if (!this.notices.has(notice)) this.note(notice);
      this.notices.add(notice);
      return;
    }
    if (retrySeconds !== undefined) {
      this.note(`The hub has not sent ${file}. Asking again in ${Math.ceil(retrySeconds)} s.`);
      return;
    }
    const label = printable({ ...LABELS, download: `Downloading ${file}`, transcribe: this.subject }[stage]);
    let phase = this.phases.get(stage);
    if (phase?.label !== label || done === 0) {
      const isNew = phase?.label !== label;
      phase = { label, startedAt: performance.now(), doneAtStart: done };
      this.phases.set(stage, phase);
      if (isNew && !this.stream.isTTY && stage === "download") this.note(total ? `${label} (${bytes(total)})` : label);
    }
    if (!this.stream.isTTY) return;
    const rate = (done - phase.doneAtStart) / ((performance.now() - phase.startedAt) / 1000);
    const status = describeProgress(progress, rate);
    // A line that wraps cannot be cleared, so the label is truncated.
    const width = (this.stream.columns || 80) - 1;
    const labelWidth = width - status.length - 1;
    const line =
      labelWidth > 1
        ? `${label.length > labelWidth ? `…${label.slice(1 - labelWidth)}` : label} ${status}`
        : status.slice(-width);
    this.stream.write(CLEAR_LINE + line);
    this.isDrawn = true;
  };

  /** Prints lines that are not progress, unless the run is quiet. */
  note(...lines: string[]): void {
    this.clear();
    if (!this.quiet) this.stream.write(`${lines.map(printable).join("\n")}\n`);
  }

  clear(): void {
    if (this.isDrawn) this.stream.write(CLEAR_LINE);
    this.isDrawn = false;
  }

  [Symbol.dispose](): void {
    this.clear();
  }
}

function describeProgress({ stage, done, total, loss }: Progress, rate: number): string {
  const amount = stage === "download" ? bytes : stage === "transcribe" ? clock : String;
  if (!total) return amount(done);
  const filled = Math.floor(Math.min(done / total, 1) * BAR_WIDTH);
  const latest = loss === undefined ? "" : `, loss ${loss.toFixed(3)}`;
  const remaining = rate > 0 && done < total ? `, ${clock(Math.ceil((total - done) / rate))} left` : "";
  return `${"█".repeat(filled)}${"░".repeat(BAR_WIDTH - filled)} ${amount(done)} of ${amount(total)}${latest}${remaining}`;
}
