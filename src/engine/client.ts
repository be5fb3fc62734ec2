/** The caller's side of the engine. */
import type { BirpcReturn } from "birpc";
import { startEngineThread } from "#host/engine/thread";
import { OssicleError } from "../core/errors.js";
import { cancellation, throwIfCancelled, untilCancelled } from "../core/task-context.js";
import { threadCount } from "../cpu/thread-count.js";
import type { ByteSource } from "../media/sources/byte-source.js";
import { type CallerCalls, connect, type EngineCalls, type JobInfo } from "./protocol.js";

/** `Calls` are those that the worker's entry point adds. */
export type Engine<Calls extends object = object> = BirpcReturn<EngineCalls & Calls, CallerCalls>;

/** What a job needs from the caller while it runs. */
interface Job {
  /** By the names under which the engine notifies them. */
  callbacks?: Readonly<Record<string, ((event: never) => unknown) | undefined>>;
  signal?: AbortSignal;
  byteSource?: ByteSource;
  /** Whether cancelling it saves a checkpoint, which the caller must wait for. */
  savesOnStop?: boolean;
}

interface Connection {
  readonly engine: Engine;
  readonly setBusy: (busy: boolean) => void;
  openCalls: number;
}

/** Aborting a job's controller stops it, and the reason is what the job throws. */
const jobs = new Map<number, Job & { controller: AbortController; pending: Set<Promise<unknown>> }>();
let jobCount = 0;
let connection: Connection | undefined;

const callerCalls: CallerCalls = {
  async read(id, start, end) {
    const job = jobs.get(id);
    if (!job?.byteSource) throw new OssicleError("CANCELLED", "The task has ended.");
    // A stream that has stalled must not leave the engine waiting after a cancellation.
    return untilCancelled(job.byteSource.read(start, end), job.controller.signal);
  },
  notify,
};

/** Starts the engine ahead of its first use. */
export function startEngine(): void {
  callEngine(async () => {});
}

/** Calls the engine, which starts at first use and keeps the process alive only while a call is open. */
export async function callEngine<Result, Remote extends Engine = Engine>(
  call: (engine: Remote) => Promise<Result>,
): Promise<Result> {
  connection ??= openConnection();
  const used = connection;
  if (used.openCalls++ === 0) used.setBusy(true);
  try {
    return await call(used.engine as Remote);
  } finally {
    if (--used.openCalls === 0) used.setBusy(false);
  }
}

/**
 * Runs a job that has callbacks and can be cancelled. On cancellation it throws at once, unless `savesOnStop` is set;
 * the engine stops before the job's next time slice.
 */
export async function runInEngine<Result, Remote extends Engine = Engine>(
  job: Job,
  call: (engine: Remote, jobInfo: JobInfo) => Promise<Result>,
): Promise<Result> {
  const { signal } = job;
  throwIfCancelled(signal);
  const [id, controller] = [jobCount++, new AbortController()];
  const stop = (): void => controller.abort(signal && cancellation(signal));
  signal?.addEventListener("abort", stop);
  const pending = new Set<Promise<unknown>>();
  jobs.set(id, { ...job, controller, pending });
  const result = callEngine((engine: Remote) => call(engine, { id, threads: threadCount() }));
  try {
    return await untilCancelled(
      result.then((value) => Promise.all(pending).then(() => value)),
      controller.signal,
    );
  } catch (error) {
    if (!controller.signal.aborted) throw error;
    connection?.engine.cancel.asEvent(id);
    if (job.savesOnStop) await result.catch(unlessCancelled);
    throw controller.signal.reason;
  } finally {
    signal?.removeEventListener("abort", stop);
    jobs.delete(id);
  }
}

/** A callback that throws or rejects stops its job, with that error. A job ends only after its callbacks have. */
function notify(id: number, callback: string, event: unknown): void {
  const job = jobs.get(id);
  if (!job || job.controller.signal.aborted) return;
  const call: Promise<unknown> = new Promise((resolve) => resolve(job.callbacks?.[callback]?.(event as never))).then(
    () => job.pending.delete(call),
    (error) => job.controller.abort(error),
  );
  job.pending.add(call);
}

function unlessCancelled(error: OssicleError): void {
  if (error.code !== "CANCELLED") throw error;
}

function openConnection(): Connection {
  const { port, setBusy } = startEngineThread((reason) => {
    if (connection?.engine === engine) connection = undefined;
    engine.$close(new OssicleError("INTERNAL", `The engine stopped (${reason}). Load the model again and retry.`));
  });
  const engine = connect<EngineCalls, CallerCalls>(callerCalls, port);
  return { engine, setBusy, openCalls: 0 };
}
