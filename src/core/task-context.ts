import { invalidArgument, OssicleError } from "./errors.js";

/** How far a task has come. */
export interface Progress {
  /** "download" counts bytes, "transcribe" seconds of audio, "check" and "evaluate" files, and "train" steps. */
  stage: "download" | "transcribe" | "check" | "evaluate" | "train";
  done: number;
  /** Absent where it cannot be known, as for a stream. */
  total?: number;
  /** The file being downloaded. */
  file?: string;
  /** Present when a request for that file has failed: the seconds until it is made again. */
  retrySeconds?: number;
  /** A line for the user: that a model which was not named is about to be downloaded, or cannot be used. */
  notice?: string;
  /** The latest training step's loss. */
  loss?: number;
}

/** How a caller follows and stops work that takes time. */
export interface TaskContext {
  /** Told of each step forward. */
  onProgress?: (progress: Progress) => void;
  /** Aborting it stops the work, which then fails with the code `CANCELLED`. */
  signal?: AbortSignal;
}

export function cancellation(signal: AbortSignal): OssicleError {
  return new OssicleError("CANCELLED", "The task was cancelled.", { cause: signal.reason });
}

export function throwIfCancelled(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw cancellation(signal);
}

/** Settles as `work` does, or throws as soon as `signal` aborts. */
export function untilCancelled<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(cancellation(signal));
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

export function checkTaskContext({ signal, ...others }: TaskContext): void {
  if (signal !== undefined && !(signal instanceof AbortSignal))
    throw invalidArgument("signal", "an AbortSignal", signal);
  for (const [name, value] of Object.entries(others)) {
    if (/^on[A-Z]/.test(name) && value !== undefined && typeof value !== "function")
      throw invalidArgument(name, "a function", value);
  }
}
