import type { EngineThread, Port } from "./protocol.js";

export function startEngineThread(onStop: (reason: string) => void): EngineThread {
  // Bundlers find a worker by this exact form.
  const worker = new Worker(new URL("../tasks/worker.js", import.meta.url), { type: "module" });
  worker.onerror = ({ message }) => {
    worker.terminate();
    onStop(message ?? "its script did not load");
  };
  // A worker lives as long as its page, busy or not.
  return { port: portOf(worker), setBusy() {} };
}

/** A timer would take 4 ms. */
export function afterMessages(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(undefined);
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
  });
}

export function portToCaller(): Port {
  return portOf(self);
}

function portOf(target: EventTarget & { postMessage(message: unknown): void }): Port {
  return {
    post: (message) => target.postMessage(message),
    on: (receive) => target.addEventListener("message", (event) => receive((event as MessageEvent).data)),
  };
}

/** A page can terminate its workers safely at any point. */
export function deferExit(_prepare: () => Promise<void>): void {}
