/** Dynamic batching: the passages of tasks that wait for the same recogniser are decoded together. */
import { sum } from "../../core/arrays.js";
import type { Preempt } from "../../core/steps.js";
import { throwIfCancelled } from "../../core/task-context.js";
import { JobQueue } from "../../engine/scheduler.js";
import type { DecodeRequest, EncodedPassage, Recognizer } from "../../models/capabilities.js";
import { type SpacedWord, type Span, shifted } from "../../text/transcript.js";
import type { Passage } from "./passage.js";

/** Runs a recogniser's encoder within one item of the queue. Its outputs end with that item. */
export class PassageEncoder implements Disposable {
  private readonly held: EncodedPassage[] = [];

  constructor(
    private readonly recognizer: Recognizer,
    private readonly preempt?: Preempt,
  ) {}

  async encode(passage: Passage, span: Span, utterances = passage.utterancesIn(span)): Promise<EncodedPassage> {
    await this.preempt?.();
    const within = utterances.map((utterance) => shifted(utterance, -span.start));
    const encoded = await this.recognizer.encode(passage.samplesOf(span), within, this.preempt);
    this.held.push(encoded);
    return encoded;
  }

  /** Frees one output early. */
  release(encoded: EncodedPassage): void {
    this.held.splice(this.held.indexOf(encoded), 1)[0][Symbol.dispose]();
  }

  [Symbol.dispose](): void {
    for (const each of this.held.splice(0)) each[Symbol.dispose]();
  }
}

/** One task's share of a batch. */
export interface Share {
  readonly recognizer: Recognizer;
  /** Recognisers with the same key decode alike. Without one, the share runs alone. */
  readonly key: string | undefined;
  readonly queue: JobQueue;
  /** The most requests that `prepare` gives. */
  readonly size: number;
  prepare(encoder: PassageEncoder): Promise<DecodeRequest[]>;
}

interface Batch {
  readonly shares: Share[];
  readonly outcomes: Promise<PromiseSettledResult<SpacedWord[][]>[]>;
}

/** Those that have not started, by their priority and key. */
const open = new Map<string, Batch>();

/** The words for each of the share's requests. No share waits for another to arrive, or fails with it. */
export async function decodeInBatch(share: Share): Promise<SpacedWord[][]> {
  const { recognizer, key, queue, size } = share;
  const id = `${queue.priority} ${key}`;
  let batch = open.get(id);
  if (!batch || sum(batch.shares.map((each) => each.size)) + size > (recognizer.batchSize ?? 1)) {
    const shares: Share[] = [];
    const outcomes = new JobQueue(undefined, queue.priority).enqueue((preempt) => {
      if (open.get(id)?.shares === shares) open.delete(id);
      return runBatch(shares, preempt);
    });
    batch = { shares, outcomes };
    if (key !== undefined) open.set(id, batch);
  }
  const index = batch.shares.push(share) - 1;
  const outcome = (await batch.outcomes)[index];
  if (outcome.status === "rejected") throw outcome.reason;
  throwIfCancelled(queue.signal);
  return outcome.value;
}

async function runBatch(shares: readonly Share[], preempt: Preempt): Promise<PromiseSettledResult<SpacedWord[][]>[]> {
  const preemptFor =
    (owners: readonly Share[]): Preempt =>
    async () => {
      await preempt();
      if (owners.every(({ queue }) => queue.signal?.aborted)) throwIfCancelled(owners[0].queue.signal);
    };
  const encoders = shares.map((share) => new PassageEncoder(share.recognizer, preemptFor([share])));
  try {
    const prepared: PromiseSettledResult<DecodeRequest[]>[] = [];
    for (const [index, share] of shares.entries())
      prepared.push(...(await Promise.allSettled([share.prepare(encoders[index])])));
    const requests = prepared.flatMap((each) => (each.status === "fulfilled" ? each.value : []));
    const words = requests.length > 0 ? await shares[0].recognizer.decode(requests, preemptFor(shares)) : [];
    return prepared.map((each) =>
      each.status === "fulfilled" ? { ...each, value: words.splice(0, each.value.length) } : each,
    );
  } finally {
    for (const encoder of encoders) encoder[Symbol.dispose]();
  }
}
