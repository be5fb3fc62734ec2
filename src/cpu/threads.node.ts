import { Worker, workerData } from "node:worker_threads";

export { coreCount } from "./cores.node.js";

/** Whether this thread may block in `Atomics.wait`. */
export const MAY_WAIT: boolean = true;

/** Starts a pool worker. It never keeps the process alive, and if it cannot start, the other threads do its share. */
export function startPoolWorker(data: unknown): void {
  // The caller's flags, such as --input-type or --inspect-brk, would break a worker.
  const worker = new Worker(new URL("../bundles/pool.js", import.meta.url), { workerData: data, execArgv: [] });
  worker.on("error", (error) => process.emitWarning(`An Ossicle worker thread stopped: ${error.message}`));
  worker.unref();
}

/** A pool worker's side: it ends when `serve` returns. */
export function runPoolWorker<Data>(serve: (data: Data) => void): void {
  serve(workerData);
}
