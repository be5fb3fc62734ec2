import { createRequire } from "node:module";
import { peerPath, readFloats } from "../files.ts";
import { serve } from "./serve.ts";

const packageName = process.argv[2];
const ort = createRequire(peerPath("node/"))(packageName);
const { versions } = ort.env;

await serve(`${packageName} ${versions.node ?? versions.web}`, {
  /** The encoder alone. Its time does not depend on the values, so the samples stand in for their features. */
  async parakeet({ input, precision }, threads) {
    const options = { intraOpNumThreads: threads, graphOptimizationLevel: "all" };
    const session = await ort.InferenceSession.create(
      peerPath(`parakeet/${precision === "int8" ? "int8" : "float32"}.onnx`),
      options,
    );
    const samples = readFloats(input as string);
    const frames = Math.floor(samples.length / 160);
    const features = new ort.Tensor(samples.slice(0, 128 * frames), [1, frames, 128]);
    const run = async (): Promise<Float32Array> => (await session.run({ features })).frames.data;
    return { run, answer: run };
  },

  async wav2vec2({ input, precision }, threads) {
    ort.env.wasm.numThreads = threads;
    const options = { intraOpNumThreads: threads, graphOptimizationLevel: "all" };
    const session = await ort.InferenceSession.create(
      peerPath(`wav2vec2-base-960h${precision === "int8" ? ".int8" : ""}.onnx`),
      options,
    );
    const samples = readFloats(input as string);
    const run = async (): Promise<Float32Array> =>
      (await session.run({ samples: new ort.Tensor(samples, [1, samples.length]) })).logits.data;
    return { run, answer: run };
  },
});
