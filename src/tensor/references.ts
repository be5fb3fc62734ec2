import type { Storage } from "../core/storage.js";
import type { Family } from "./family.js";
import { Holdings } from "./scope.js";
import type { Origin } from "./tape.js";

/** A tensor's counted references. */
export class References extends Holdings {
  origin: Origin | undefined;
  family: Family | undefined;
  /** How many of its family's changes `origin` takes in. */
  changesSeen = 0;

  constructor(public storage: Storage | undefined) {
    super();
  }

  setOrigin(origin: Origin | undefined): void {
    origin?.node.retain();
    this.origin?.node.release();
    this.origin = origin;
    this.changesSeen = this.family?.changes ?? 0;
  }

  setFamily(family: Family | undefined): void {
    family?.retain();
    this.family?.release();
    this.family = family;
    this.changesSeen = family?.changes ?? 0;
  }

  setStorage(storage: Storage | undefined): void {
    storage?.retain();
    this.storage?.release();
    this.storage = storage;
  }

  /** Lets go of its own references, and shares those of `other`. */
  copy({ storage, family, origin }: References): void {
    this.setStorage(storage);
    this.setFamily(family);
    this.setOrigin(origin);
  }

  release(): void {
    this.setStorage(undefined);
    this.setFamily(undefined);
    this.setOrigin(undefined);
  }
}
