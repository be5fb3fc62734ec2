/**
 * Start-time fair queueing among three lanes. Each lane is first in, first out, and has one item in progress, so at most
 * three hold activations. An item gives way to another lane at its preemption points.
 */
import { afterMessages } from "#host/engine/thread";
import { maxBy } from "../core/arrays.js";
import type { Preempt } from "../core/steps.js";
import { throwIfCancelled } from "../core/task-context.js";

export type Priority = "live" | "short" | "long";

/** An item passes its preemption points until it has run for this long. */
const TIME_SLICE_MS = 20;
/** The longest that long work waits for a new job to reach the queue. */
const HEAD_START_MS = 50;

class Lane {
  last: Promise<unknown> = Promise.resolve();
  /** The time that it has run, divided by its weight. */
  virtualTime = 0;
  /** Present while its item waits for a turn. */
  resume: (() => void) | undefined;

  constructor(readonly weight: number) {}
}

const LANES: Readonly<Record<Priority, Lane>> = { live: new Lane(8), short: new Lane(4), long: new Lane(1) };

let running: Lane | undefined;
let isDispatching = false;
const starting = new Set<JobQueue>();
/** When the latest turn began, by the clock and in its lane's virtual time. */
let turn = { start: 0, virtualTime: 0 };

function takeTurn(lane: Lane): Promise<void> {
  // A lane earns no credit while it is idle.
  lane.virtualTime = Math.max(lane.virtualTime, turn.virtualTime);
  dispatch();
  return new Promise((resolve) => {
    lane.resume = resolve;
  });
}

function endTurn(lane: Lane): void {
  lane.virtualTime += (performance.now() - turn.start) / lane.weight;
  running = undefined;
  dispatch();
}

/** Messages are read first, since one may cancel a job or start a more urgent one. */
async function dispatch(): Promise<void> {
  // A second call that was still waiting would start the next turn with no messages read.
  if (isDispatching) return;
  isDispatching = true;
  await afterMessages();
  isDispatching = false;
  const waiting = Object.values(LANES).filter((lane) => lane.resume && !(lane === LANES.long && starting.size > 0));
  if (running || waiting.length === 0) return;
  running = maxBy(waiting, ({ virtualTime }) => -virtualTime);
  turn = { start: performance.now(), virtualTime: running.virtualTime };
  running.resume?.();
  running.resume = undefined;
}

/** One job's access to the engine's queue. */
export class JobQueue {
  constructor(
    readonly signal?: AbortSignal,
    public priority: Priority = "long",
  ) {}

  /**
   * Anticipatory scheduling: a new job makes dozens of round trips to open its files, and each would wait for a time slice
   * of long work.
   */
  static withHeadStart(signal: AbortSignal): JobQueue {
    const queue = new JobQueue(signal);
    starting.add(queue);
    setTimeout(() => queue.endHeadStart(), HEAD_START_MS);
    return queue;
  }

  endHeadStart(): void {
    if (starting.delete(this)) dispatch();
  }

  /** `work` must not wait for another item. */
  enqueue<Result>(work: (preempt: Preempt) => Result | Promise<Result>): Promise<Result> {
    const lane = LANES[this.priority];
    this.endHeadStart();
    const preempt = async (): Promise<void> => {
      if (performance.now() - turn.start >= TIME_SLICE_MS) {
        endTurn(lane);
        await takeTurn(lane);
      }
      throwIfCancelled(this.signal);
    };
    const result = lane.last.then(async () => {
      await takeTurn(lane);
      try {
        throwIfCancelled(this.signal);
        return await work(preempt);
      } finally {
        endTurn(lane);
      }
    });
    lane.last = result.then(ignore, ignore);
    return result;
  }
}

function ignore(): void {}
