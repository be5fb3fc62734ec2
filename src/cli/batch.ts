/** Runs a task on each recording of a plan, and writes its results. */
import { counted, type ErrorCode, OssicleError, someOf } from "../core/errors.js";
import { type Format, formatTranscript } from "../text/formats.js";
import type { Transcript } from "../text/transcript.js";
import type { OutputFiles } from "./output-files.js";
import type { Destination, Item, Plan } from "./plan.js";
import { printable, printFailure, printLine } from "./print.js";
import type { ProgressBar } from "./progress-bar.js";

export interface Batch {
  readonly plan: Plan;
  readonly files: OutputFiles;
  readonly bar: ProgressBar;
  readonly maxLineChars: number | undefined;
  /** Whether to process a recording even if its outputs exist, because a plot or clips are made from it too. */
  readonly needsAll?: boolean;
}

/** Passes its transcript to `write`, and may do more afterwards. */
type Task = (item: Item, write: (transcript: Transcript) => Promise<void>) => Promise<void>;

/** Per-file errors, after which a batch continues. Any other, such as a failed model load, would recur for all. */
const FILE_ERRORS: readonly ErrorCode[] = ["FILE_NOT_FOUND", "FILE_ACCESS", "FILE_EXISTS", "BAD_AUDIO", "BAD_TEXT"];

const FULL_DISK = ["ENOSPC", "EDQUOT"];

export async function runBatch(
  { plan: { items, isBatch }, files, bar, maxLineChars, needsAll }: Batch,
  task: Task,
): Promise<void> {
  const skipped: string[] = [];

  async function isWanted({ path }: Destination): Promise<boolean> {
    if (!path) return true;
    try {
      await files.check(path);
      return true;
    } catch (error) {
      if (!(isBatch && error instanceof OssicleError && error.code === "FILE_EXISTS")) throw error;
      skipped.push(path);
      return false;
    }
  }

  async function write(
    { input, name }: Item,
    transcript: Transcript,
    destinations: readonly Destination[],
  ): Promise<void> {
    bar.clear();
    for (const { format, path } of destinations) {
      // A mismatched alignment overwrites nothing. In a batch it could pass for good, so only stdout's JSON has it.
      if (isMismatch(transcript) && (isBatch ? path || format !== "json" : path && (await files.wouldReplace(path))))
        continue;
      const content = formatTranscript(transcript, format, { maxLineChars, name });
      if (path) await files.write(path, content);
      else process.stdout.write(isBatch && format !== "ctm" ? labelledLine(input, transcript, format) : content);
    }
  }

  if (items.length === 0) bar.note("No recording falls to this shard.");
  for (const [index, item] of items.entries()) {
    const { input, destinations, collidesWith } = item;
    bar.subject = isBatch ? `${input} (${index + 1}/${items.length})` : input;
    try {
      if (collidesWith) {
        const problem = `${input} is left out, since it and ${collidesWith} would both be written to ${destinations[0].path}`;
        throw new OssicleError("FILE_ACCESS", `${problem}. Rename one.`);
      }
      const wanted: Destination[] = [];
      for (const destination of destinations) if (await isWanted(destination)) wanted.push(destination);
      if (wanted.length > 0 || needsAll) await task(item, (transcript) => write(item, transcript, wanted));
    } catch (error) {
      if (!(isBatch && concernsOneFile(error))) throw error;
      bar.clear();
      printFailure(`${error.message.includes(input) ? "" : `${input}: `}${error.message}`);
    }
  }
  if (skipped.length === 0) return;
  bar.clear();
  const them = skipped.length > 1 ? "them" : "it";
  printLine(
    `Skipped what exists, ${counted(skipped.length, "file")}: ${someOf(skipped, 1)}. Pass --overwrite to write ${them} again.`,
  );
}

export const isMismatch = ({ warnings }: Transcript): boolean => warnings[0]?.code === "TEXT_MISMATCH";

function concernsOneFile(error: unknown): error is OssicleError {
  if (!(error instanceof OssicleError)) return false;
  if (error.conflict === "recording") return true;
  return FILE_ERRORS.includes(error.code) && !FULL_DISK.includes(Object(error.cause).code);
}

/** Several results on standard output take a line each. */
function labelledLine(file: string, transcript: Transcript, format: Format): string {
  return `${format === "json" ? JSON.stringify({ file, ...transcript }) : `${printable(file)}\t${transcript.text}`}\n`;
}
