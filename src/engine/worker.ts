/** The engine's side: the one thread that holds the models and runs the jobs, with a heap and a pool of its own. */

import type { BirpcReturn } from "birpc";
import { portToCaller } from "#host/engine/thread";
import { receiveTrack } from "#host/media/sources/receive";
import { OssicleError } from "../core/errors.js";
import { endProfile, startProfile } from "../core/profile.js";
import { memory } from "../core/storage.js";
import type { Progress, TaskContext } from "../core/task-context.js";
import { FULL_HEAP_ADVICE } from "../cpu/heap.js";
import { startThreads } from "../cpu/pool.js";
import { setThreads } from "../cpu/thread-count.js";
import type { Track } from "../media/track.js";
import type { LoadedModel } from "../models/load.js";
import { type Lease, ModelCache } from "./model-cache.js";
import {
  type AudioInput,
  type CallerCalls,
  connect,
  type EngineCalls,
  type JobInfo,
  type ModelKey,
  type ModelTraits,
} from "./protocol.js";
import { JobQueue } from "./scheduler.js";

/** A recording of up to this length is one passage, and does not wait behind longer ones. */
const MAX_SHORT_SECONDS = 30;

/** What a running job uses to reach its caller and its models. */
export interface JobContext {
  readonly signal: AbortSignal;
  readonly queue: JobQueue;
  readonly onProgress: (progress: Progress) => void;
  /** A proxy for the caller's callback of this name. */
  callback(name: string): (event: unknown) => void;
  /** The model stays in memory until the job ends. */
  model(key: ModelKey): Promise<LoadedModel>;
}

export class EngineWorker<Calls extends object> {
  readonly models = new ModelCache();
  private readonly running = new Map<number, AbortController>();
  private readonly caller: BirpcReturn<CallerCalls, EngineCalls & Calls>;

  /** Starts to serve the engine's own calls and the tasks' `calls`. */
  constructor(calls: Calls) {
    const own: EngineCalls = {
      load: (jobInfo, named) =>
        this.run(jobInfo, async (context) => {
          const model = await this.models.load(jobInfo.id, named, context);
          const { architecture, sampleRate, frameSeconds, ctc } = model;
          const info = { key: jobInfo.id, kind: architecture.kind, sampleRate, frameSeconds, traits: traitsOf(model) };
          if (!ctc) return info;
          const { tokens, blank, delimiter, special } = ctc.vocabulary;
          return { ...info, vocabulary: { tokens, blank, delimiter, special } };
        }),
      unload: (key) => this.models.unload(key),
      cancel: (id) => this.running.get(id)?.abort(),
      memory,
      startProfile,
      endProfile,
    };
    this.caller = connect({ ...own, ...calls }, portToCaller());
  }

  async run<Result>({ id, threads }: JobInfo, work: (context: JobContext) => Promise<Result>): Promise<Result> {
    const callback = (name: string) => (event: unknown) => this.caller.notify.asEvent(id, name, event);
    const controller = new AbortController();
    const taskContext = { signal: controller.signal, onProgress: callback("onProgress") };
    const [queue, leases]: [JobQueue, Lease[]] = [JobQueue.withHeadStart(controller.signal), []];
    const model = async (key: ModelKey): Promise<LoadedModel> => {
      const lease = await this.models.lease(key, taskContext);
      leases.push(lease);
      return lease.model;
    };
    this.running.set(id, controller);
    try {
      setThreads(threads);
      startThreads();
      return await work({ ...taskContext, queue, callback, model });
    } catch (error) {
      if (!(error instanceof OssicleError && error.code === "OUT_OF_MEMORY")) throw error;
      // The usual advice is to dispose of tensors, which the caller cannot do for the engine's.
      const advice = "Choose a smaller model or the precision int8, or dispose of other models.";
      throw new OssicleError(error.code, error.message.replace(FULL_HEAP_ADVICE, advice));
    } finally {
      this.running.delete(id);
      queue.endHeadStart();
      for (const lease of leases) lease[Symbol.dispose]();
    }
  }

  /** The audio's header is read first, so that a wrong file is reported before `work` downloads a model. */
  withAudio<Result>(
    jobInfo: JobInfo,
    { info, channel }: AudioInput,
    work: (track: Track, context: JobContext & TrackContext) => Promise<Result>,
  ): Promise<Result> {
    return this.run(jobInfo, async (context) => {
      const read = (start: number, end: number): Promise<Uint8Array> => this.caller.read(jobInfo.id, start, end);
      using track = await receiveTrack({ info, read }, channel);
      return await work(prioritised(track, context.queue), { ...context, channel });
    });
  }
}

function traitsOf(model: LoadedModel): ModelTraits {
  const { architecture, languages, canTranslate } = model;
  const isMultilingual = Boolean(model.recognizer({}).identifiesLanguages) && languages?.length !== 1;
  return { options: Object.keys(architecture.options), languages, canTranslate, isMultilingual };
}

/** What a task on one recording is given in the engine. */
export interface TrackContext extends TaskContext {
  readonly channel?: number;
  readonly queue: JobQueue;
}

/** Sets the job's priority by the track's length. One of unknown length counts as short until it proves to be longer. */
function prioritised(track: Track, queue: JobQueue): Track {
  queue.priority = (track.duration ?? 0) > MAX_SHORT_SECONDS ? "long" : "short";
  async function* blocks(): AsyncGenerator<Float32Array[]> {
    let seconds = 0;
    for await (const block of track.blocks) {
      seconds += block[0].length / track.sampleRate;
      if (seconds > MAX_SHORT_SECONDS && queue.priority === "short") queue.priority = "long";
      yield block;
    }
  }
  return { ...track, blocks: blocks() };
}

export function reportProgress({ onProgress }: TaskContext, { duration }: Track, done: number): void {
  onProgress?.({ stage: "transcribe", done, total: duration === undefined ? undefined : Math.max(duration, done) });
}
