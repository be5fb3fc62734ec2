import { loadModel, setThreads } from "ossicle";
import { describePanel } from "../../dist/cpu/panel/imports.js";
import { readFloats } from "../files.ts";
import { serve } from "./serve.ts";

await serve(`Ossicle, ${describePanel()}`, {
  async wav2vec2({ input }, threads) {
    setThreads(threads);
    const [model, samples] = [await loadModel("facebook/wav2vec2-base-960h"), readFloats(input as string)];
    async function run(): Promise<Float32Array> {
      using logits = await model.logits(samples);
      return logits.data() as Float32Array;
    }
    return { run, answer: run };
  },
});
