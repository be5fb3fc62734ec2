import type { Storage } from "../core/storage.js";
import type { AliasGroup } from "./alias-group.js";
import { Resources } from "./scope.js";
import type { Origin } from "./tape.js";

/** A tensor's counted references. */
export class References extends Resources {
  origin: Origin | undefined;
  aliases: AliasGroup | undefined;
  /** How many of its alias group's changes `origin` reflects. */
  changesSeen = 0;

  constructor(public storage: Storage | undefined) {
    super();
  }

  setOrigin(origin: Origin | undefined): void {
    origin?.node.retain();
    this.origin?.node.release();
    this.origin = origin;
    this.changesSeen = this.aliases?.changes ?? 0;
  }

  setAliases(aliases: AliasGroup | undefined): void {
    aliases?.retain();
    this.aliases?.release();
    this.aliases = aliases;
    this.changesSeen = aliases?.changes ?? 0;
  }

  setStorage(storage: Storage | undefined): void {
    storage?.retain();
    this.storage?.release();
    this.storage = storage;
  }

  /** Releases its own references, and shares those of `other`. */
  copy({ storage, aliases, origin }: References): void {
    this.setStorage(storage);
    this.setAliases(aliases);
    this.setOrigin(origin);
  }

  release(): void {
    this.setStorage(undefined);
    this.setAliases(undefined);
    this.setOrigin(undefined);
  }
}
