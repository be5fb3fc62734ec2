/**
 * A reversed n-gram trie in a hash table, at about 20 bytes an n-gram. An entry is a word and the entry of its suffix,
 * so one walk back through a history meets every n-gram that ends in its last word. A word's id is its unigram's entry.
 */

import { sharedBuffer } from "#host/core/shared-memory";

/** Plain data in shared memory, so that it crosses to the engine without a copy. */
export interface NgramTable {
  /** Two numbers for each entry: the entry of its suffix, and its first word. */
  readonly keys: Int32Array;
  /** log10. NaN for an entry that is only there to lead to longer ones. */
  readonly logProbabilities: Float32Array;
  /** The highest order has none, and comes last. */
  readonly backoffs: Float32Array;
  /** The entries past the unigrams, hashed with linear probing. 0 is a free slot. */
  readonly slots: Int32Array;
}

export const ABSENT = 0;
const LOAD_FACTOR = 0.75;
const GROWTH = 1 / 16;

/** The entry of `word` followed by the words of the entry `suffix`. */
export function findEntry(table: NgramTable, word: number, suffix: number): number {
  return table.slots[slotOf(table, word, suffix)];
}

function slotOf({ keys, slots }: NgramTable, word: number, suffix: number): number {
  const mixed = Math.imul(suffix ^ Math.imul(word, 0x9e3779b1), 0x85ebca6b);
  let slot = (Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35) >>> 1) % slots.length;
  for (let entry = slots[slot]; entry !== ABSENT; entry = slots[slot]) {
    if (keys[2 * entry] === suffix && keys[2 * entry + 1] === word) break;
    if (++slot === slots.length) slot = 0;
  }
  return slot;
}

export class NgramBuilder {
  table: NgramTable;
  private count: number;

  /** `backoffCount` is how many entries come before those of the highest order. */
  constructor(
    private readonly wordCount: number,
    entryCount: number,
    backoffCount: number,
  ) {
    this.table = emptyTable(entryCount, backoffCount);
    this.count = wordCount;
  }

  /** Lower orders must come first. */
  add(words: readonly number[], logProbability: number, backoff: number): void {
    const entry = words.reduceRight((suffix, word) => this.entryOf(word, suffix));
    this.table.logProbabilities[entry] = logProbability;
    if (backoff === 0) return;
    while (entry >= this.table.backoffs.length) this.grow();
    this.table.backoffs[entry] = backoff;
  }

  private entryOf(word: number, suffix: number): number {
    const slot = slotOf(this.table, word, suffix);
    const { keys, logProbabilities, slots } = this.table;
    if (slots[slot] !== ABSENT) return slots[slot];
    if (this.count === logProbabilities.length) {
      this.grow();
      return this.entryOf(word, suffix);
    }
    const entry = this.count++;
    keys[2 * entry] = suffix;
    keys[2 * entry + 1] = word;
    logProbabilities[entry] = Number.NaN;
    slots[slot] = entry;
    return entry;
  }

  /** A pruned model can lack the suffix of one of its n-grams, and then needs more entries than its header declares. */
  private grow(): void {
    const old = this.table;
    const added = Math.ceil(old.logProbabilities.length * GROWTH);
    this.table = emptyTable(old.logProbabilities.length + added, old.backoffs.length + added);
    for (const name of ["keys", "logProbabilities", "backoffs"] as const) this.table[name].set(old[name]);
    for (let entry = this.wordCount; entry < this.count; entry++) {
      this.table.slots[slotOf(this.table, old.keys[2 * entry + 1], old.keys[2 * entry])] = entry;
    }
  }
}

function emptyTable(entryCount: number, backoffCount: number): NgramTable {
  const shared = (count: number): ArrayBufferLike => sharedBuffer(4 * count);
  return {
    keys: new Int32Array(shared(2 * entryCount)),
    logProbabilities: new Float32Array(shared(entryCount)),
    backoffs: new Float32Array(shared(backoffCount)),
    slots: new Int32Array(shared(Math.ceil(entryCount / LOAD_FACTOR))),
  };
}
