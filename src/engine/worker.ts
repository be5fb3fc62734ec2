/** The engine's side: the one thread that holds the models and runs the jobs, with a heap and a pool of its own. */

import type { BirpcReturn } from "birpc";
import { portToCaller } from "#host/engine/thread";
import { receiveTrack } from "#host/media/receive";
import { endProfile, startProfile } from "../core/profile.js";
import { memory } from "../core/storage.js";
import type { Progress } from "../core/supervision.js";
import { startThreads } from "../cpu/pool.js";
import { setThreads } from "../cpu/thread-count.js";
import type { Track } from "../media/track.js";
import { ModelCache } from "./model-cache.js";
import { type AudioInput, type CallerCalls, connect, type EngineCalls, type Ticket } from "./protocol.js";

/** A running job's line to its caller. */
export interface JobContext {
  readonly signal: AbortSignal;
  readonly onProgress: (progress: Progress) => void;
  /** Stands for the caller's callback of this name. */
  callback(name: string): (event: unknown) => void;
}

export class EngineWorker<Calls extends object> {
  readonly models = new ModelCache();
  private readonly running = new Map<number, AbortController>();
  private readonly caller: BirpcReturn<CallerCalls, EngineCalls & Calls>;

  /** Starts to answer its own calls, and those of the tasks. */
  constructor(calls: Calls) {
    const own: EngineCalls = {
      load: (ticket, named) =>
        this.run(ticket, async (context) => {
          const { architecture, sampleRate, frameSeconds, ctc } = await this.models.load(ticket.id, named, context);
          const info = { key: ticket.id, kind: architecture.kind, sampleRate, frameSeconds };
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

  async run<Result>({ id, threads }: Ticket, work: (context: JobContext) => Promise<Result>): Promise<Result> {
    const callback = (name: string) => (event: unknown) => this.caller.notify.asEvent(id, name, event);
    const controller = new AbortController();
    this.running.set(id, controller);
    try {
      setThreads(threads);
      startThreads();
      return await work({ signal: controller.signal, onProgress: callback("onProgress"), callback });
    } finally {
      this.running.delete(id);
    }
  }

  /** The audio's header is read first, so that a wrong file is reported before `work` downloads a model. */
  withAudio<Result>(
    ticket: Ticket,
    { info, channel }: AudioInput,
    work: (track: Track, context: JobContext & Pick<AudioInput, "channel">) => Promise<Result>,
  ): Promise<Result> {
    return this.run(ticket, async (context) => {
      const read = (start: number, end: number): Promise<Uint8Array> => this.caller.read(ticket.id, start, end);
      using track = await receiveTrack({ info, read }, channel);
      return await work(track, { ...context, channel });
    });
  }
}
