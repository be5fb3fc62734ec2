import { type MessagePort, parentPort, SHARE_ENV, Worker } from "node:worker_threads";
import type { Port } from "./protocol.js";
import type { EngineThread } from "./thread.js";

export function startEngineThread(onStop: (reason: string) => void): EngineThread {
  // The caller's flags, such as --input-type, would break a worker. Its environment is shared so that changes show.
  const worker = new Worker(new URL("./worker.js", import.meta.url), { execArgv: [], env: SHARE_ENV });
  worker.once("error", (error) => onStop(error.message));
  worker.once("exit", (status) => onStop(`exit status ${status}`));
  return { port: portOf(worker), setBusy: (busy) => (busy ? worker.ref() : worker.unref()) };
}

export function portToCaller(): Port {
  return portOf(parentPort as MessagePort);
}

function portOf(target: Worker | MessagePort): Port {
  return { post: (message) => target.postMessage(message), on: (receive) => void target.on("message", receive) };
}
