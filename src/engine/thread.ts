import type { Port } from "./protocol.js";

export interface EngineThread {
  readonly port: Port;
  /** Whether the thread keeps the process alive. */
  setBusy(busy: boolean): void;
}
