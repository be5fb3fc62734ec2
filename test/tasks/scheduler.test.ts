/** The engine's queue, on a clock that only the work advances. */
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { JobQueue } from "../../dist/engine/scheduler.js";
import { decodeInBatch } from "../../dist/tasks/transcribe/batcher.js";
import { failure } from "../support/check.ts";

let now = 0;
beforeEach(() => void vi.spyOn(performance, "now").mockImplementation(() => now));
afterEach(() => vi.restoreAllMocks());

/** An item of `steps` steps of 30 ms, each of which adds its name to `log`. */
const item = (log, name, steps, onStep) => async (preempt) => {
  for (let step = 0; step < steps; step++) {
    log.push(name);
    now += 30;
    onStep?.(step);
    await preempt();
  }
};
const queueOf = (priority, signal) => new JobQueue(signal, priority);

test("a short item interrupts a long one, and items of one priority never overlap", async () => {
  const [log, later] = [[], []];
  function arrive(step) {
    if (step === 1) later.push(...["a", "b"].map((name) => queueOf("short").enqueue(item(log, name, 2))));
  }
  await Promise.all([queueOf("long").enqueue(item(log, "L", 6, arrive)), queueOf("long").enqueue(item(log, "M", 2))]);
  await Promise.all(later);
  expect(log.join("")).toMatch(/^LLaabL?bL+MM$/);
});

test("a message that comes during a time slice is read before the next", async () => {
  const [{ port1, port2 }, log] = [new MessageChannel(), []];
  port1.on("message", () => log.push("m"));
  await queueOf("long").enqueue(item(log, "L", 12, () => port2.postMessage(0)));
  port1.close();
  expect(log.join("")).toBe("Lm".repeat(12));
});

test("under constant load, each priority gets its share and none starves", async () => {
  const log = [];
  await Promise.all(["long", "short", "live"].map((priority) => queueOf(priority).enqueue(item(log, priority, 100))));
  const shares = ["live", "short", "long"].map((name) => log.slice(0, 130).filter((each) => each === name).length);
  for (const [index, expected] of [80, 40, 10].entries()) expect(Math.abs(shares[index] - expected)).toBeLessThan(6);
});

test("long work waits for a new job to reach the queue, but not for one that never does", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const [log, [arriving]] = [[], [0, 1].map(() => JobQueue.withHeadStart())];
  const long = queueOf("long").enqueue(item(log, "L", 1));
  arriving.priority = "short";
  await arriving.enqueue(item(log, "a", 3));
  expect(log.join("")).toBe("aaa");
  vi.advanceTimersByTime(50);
  await long;
});

test("a cancelled job stops at its next preemption point, and the lane goes on", async () => {
  const [log, controller] = [[], new AbortController()];
  const queue = queueOf("long", controller.signal);
  const results = await Promise.allSettled([
    queue.enqueue(item(log, "a", 5, (step) => step === 1 && controller.abort())),
    queue.enqueue(item(log, "b", 5)),
    queueOf("long").enqueue(item(log, "c", 1)),
  ]);
  expect(results.map(({ reason }) => reason)).toEqual([failure("CANCELLED"), failure("CANCELLED"), undefined]);
  expect(log.join("")).toBe("aac");
});

function batching() {
  const [batches, held] = [[], new Set()];
  const recognizer = {
    batchSize: 3,
    async encode(name) {
      if (name === "bad") throw new Error("bad audio");
      held.add(name);
      return { name, [Symbol.dispose]: () => held.delete(name) };
    },
    async decode(batch, preempt) {
      await preempt();
      batches.push(batch.map(({ encoded }) => encoded.name).join(""));
      return batch.map(({ encoded }) => [encoded.name]);
    },
  };
  function submit(name, { key = "same", priority = "short", signal } = {}) {
    const passage = { samplesOf: () => name, utterancesIn: () => [] };
    const prepare = async (encoder) => [{ encoded: await encoder.encode(passage, { start: 0, end: 1 }) }];
    return decodeInBatch({ recognizer, key, queue: queueOf(priority, signal), size: 1, prepare }).then(
      String,
      ({ message }) => message,
    );
  }
  return { batches, held, submit };
}

test("tasks that wait for the same recogniser share batches, and each gets its own words", async () => {
  const { batches, held, submit } = batching();
  const names = [..."abcdefg"];
  const options = { b: { key: "other" }, g: { priority: "long" } };
  expect(await Promise.all(names.map((name) => submit(name, options[name])))).toEqual(names);
  expect(batches.sort()).toEqual(["acd", "b", "ef", "g"]);
  expect(held.size).toBe(0);
});

test("a task that fails or is cancelled takes no other in its batch with it", async () => {
  const { batches, held, submit } = batching();
  const results = await Promise.all([submit("a", { signal: AbortSignal.abort() }), submit("bad"), submit("c")]);
  expect(results).toEqual(["The task was cancelled.", "bad audio", "c"]);
  expect([batches, held.size]).toEqual([["c"], 0]);
});
