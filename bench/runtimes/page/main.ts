/** The page's side of `chromium.ts`. */
import { info, loadModel, setThreads, transcribe } from "ossicle";
import { feedInRealTime, type TimedEvent } from "./feed.ts";

export type Name = "ossicle" | "onnxruntime-web";

export interface Job {
  readonly name: Name;
  /** The URL of float32 samples. */
  readonly samples: string;
  readonly threads: number;
  readonly precision: "auto" | "float32";
}

export interface PageCalls {
  version(name: Name): Promise<string>;
  prepare(job: Job): Promise<void>;
  run(): Promise<Float32Array>;
  /** The events of the samples in real time, and their text as a file. */
  live(job: Pick<Job, "samples" | "threads">): Promise<{ events: TimedEvent[]; text: string }>;
}

/** Its build for the CPU, with SIMD and threads. */
const ONNX_URL = "/onnxruntime/ort.wasm.min.mjs";
const onnx = () => import(/* @vite-ignore */ ONNX_URL);

const fetchSamples = async (url: string): Promise<Float32Array> =>
  new Float32Array(await (await fetch(url)).arrayBuffer());

const PREPARERS: Record<Name, (samples: Float32Array, job: Job) => Promise<PageCalls["run"]>> = {
  async ossicle(samples, { threads, precision }) {
    setThreads(threads);
    const model = await loadModel("/model/", { precision });
    return async () => {
      using logits = await model.logits(samples);
      return logits.data() as Float32Array;
    };
  },

  async "onnxruntime-web"(samples, { threads }) {
    const ort = await onnx();
    ort.env.wasm.numThreads = threads;
    const options = { executionProviders: ["wasm"], graphOptimizationLevel: "all" };
    const session = await ort.InferenceSession.create("/peers/wav2vec2-base-960h.onnx", options);
    if (ort.env.wasm.numThreads !== threads) throw new Error("onnxruntime-web did not take its threads.");
    return async () => (await session.run({ samples: new ort.Tensor(samples, [1, samples.length]) })).logits.data;
  },
};

const bench: PageCalls = {
  version: async (name) => (name === "ossicle" ? "Ossicle" : `${name} ${(await onnx()).env.versions.web}`),
  async prepare(job) {
    const { whyOneThread } = await info();
    if (whyOneThread) throw new Error(whyOneThread);
    bench.run = await PREPARERS[job.name](await fetchSamples(job.samples), job);
  },
  run: () => Promise.reject(new Error("Nothing is prepared.")),
  async live(job) {
    setThreads(job.threads);
    const [samples, events] = [await fetchSamples(job.samples), [] as TimedEvent[]];
    const { text } = await transcribe({ samples, sampleRate: 16_000 }, { model: "/model/" });
    await feedInRealTime(samples, "/model/", (event) => events.push(event));
    return { events, text };
  },
};

Object.assign(window, { bench });
