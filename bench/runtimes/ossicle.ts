import { loadModel, setThreads } from "ossicle";
import { layerNorm } from "ossicle/nn";
import { fuse, scope, tensor } from "ossicle/tensor";
import { describePanel } from "../../dist/cpu/panel/imports.js";
import { readFloats } from "../files.ts";
import type { OperationSettings } from "../operations.ts";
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

  operation(settings, threads) {
    setThreads(threads);
    const { name, inputs, dtype, parameters } = settings as unknown as OperationSettings;
    const [x, y, z] = inputs.map(({ path, shape }) => tensor(readFloats(path), { shape, dtype }));
    const chain = fuse((a, b) => a.mul(b).add(0.5).sub(b).abs().sqrt());
    const compute = {
      copy: () => x.clone(),
      permute: () => scope(() => x.permute(parameters).contiguous()),
      topk: () => scope(() => x.topk(parameters[0], { axis: parameters[1] }).values),
      matmul: () => x.matmul(y),
      chain: () => chain(x, y),
      softmax: () => x.softmax(),
      layerNorm: () => layerNorm(x, y, z),
      sum: () => x.sum(),
      add: () => x.add(y),
    }[name];
    return {
      run: () => compute().dispose(),
      answer: () => scope(() => compute().cast("float32").data() as Float32Array),
    };
  },
});
