import { createRequire } from "node:module";
import { peerPath, readFloats } from "../files.ts";
import { serve } from "./serve.ts";

const packageName = process.argv[2];
const ort = createRequire(peerPath("node/"))(packageName);
const { versions } = ort.env;

await serve(`${packageName} ${versions.node ?? versions.web}`, {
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
