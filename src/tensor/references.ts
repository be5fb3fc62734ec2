import type { Storage } from "../core/storage.js";
import type { Holdings } from "./scope.js";
import type { Origin } from "./tape.js";

/** A tensor's counted references. */
export class References implements Holdings {
  origin: Origin | undefined;

  constructor(public storage: Storage | undefined) {}

  setOrigin(origin: Origin | undefined): void {
    origin?.node.retain();
    this.origin?.node.release();
    this.origin = origin;
  }

  release(): void {
    this.storage?.release();
    this.storage = undefined;
    this.setOrigin(undefined);
  }
}
