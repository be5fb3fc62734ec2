import { setImmediate } from "node:timers/promises";
import { MessageChannel, type MessagePort, parentPort, SHARE_ENV, Worker, workerData } from "node:worker_threads";
import type { EngineThread, Port } from "./protocol.js";

/** Longer than any one time slice of the engine. */
const MAX_EXIT_MS = 60_000;

/** Lets an exiting process wait for the engine. It is passed in `workerData`. */
interface ExitHandshake {
  /** 1 while the process must wait for the engine before it ends. */
  readonly isHeld: Int32Array;
  readonly requests: MessagePort;
}

export function startEngineThread(onStop: (reason: string) => void): EngineThread {
  const { port1, port2 } = new MessageChannel();
  const exit: ExitHandshake = { isHeld: new Int32Array(new SharedArrayBuffer(4)), requests: port2 };
  // The caller's flags, such as --input-type, would break a worker. Its environment is shared so that changes show.
  const worker = new Worker(new URL("../bundles/engine.js", import.meta.url), {
    execArgv: [],
    env: SHARE_ENV,
    workerData: { exit },
    transferList: [port2],
  });
  function awaitEngine(): void {
    port1.postMessage(undefined);
    Atomics.wait(exit.isHeld, 0, 1, MAX_EXIT_MS);
  }
  process.once("exit", awaitEngine);
  worker.once("exit", () => process.off("exit", awaitEngine));
  worker.once("error", (error) => onStop(error.message));
  worker.once("exit", (status) => onStop(`exit status ${status}`));
  return { port: portOf(worker), setBusy: (busy) => (busy ? worker.ref() : worker.unref()) };
}

/**
 * Dawn aborts the process if a thread is terminated with GPU work or a callback pending. After this call, a process
 * that exits waits for the engine to run `prepare` and end itself.
 */
export function deferExit(prepare: () => Promise<void>): void {
  const exit: ExitHandshake | undefined = workerData?.exit;
  if (!exit || Atomics.exchange(exit.isHeld, 0, 1) === 1) return;
  exit.requests.once("message", () => prepare().then(() => process.exit()));
  process.once("exit", () => {
    Atomics.store(exit.isHeld, 0, 0);
    Atomics.notify(exit.isHeld, 0);
  });
}

/**
 * Waits twice, since one immediate may come before the event loop has looked for messages. A timer would take a
 * millisecond.
 */
export const afterMessages = (): Promise<void> => setImmediate().then(setImmediate);

export function portToCaller(): Port {
  return portOf(parentPort as MessagePort);
}

function portOf(target: Worker | MessagePort): Port {
  return { post: (message) => target.postMessage(message), on: (receive) => void target.on("message", receive) };
}
