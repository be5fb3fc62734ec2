import { createRequire } from "node:module";
import { peerPath, readFloats } from "../files.ts";
import type { OperationSettings } from "../operations.ts";
import { serve } from "./serve.ts";

const load = createRequire(peerPath("node/"));
const tf = load("@tensorflow/tfjs-core");
load("@tensorflow/tfjs-backend-wasm");
await tf.setBackend("wasm");

// Its wasm backend has no threads in Node.
await serve(`TensorFlow.js ${tf.version_core}, one thread`, {
  operation(settings) {
    const { name, inputs, parameters } = settings as unknown as OperationSettings;
    const [x, y, z] = inputs.map(({ path, shape }) => tf.tensor(readFloats(path), shape));
    const [k, axis] = parameters;
    const compute = {
      copy: () => tf.add(x, 0),
      permute: () => tf.transpose(x, parameters),
      topk: () =>
        axis === x.rank - 1
          ? tf.topk(x, k).values
          : tf.transpose(tf.topk(tf.transpose(x, [0, 2, 1]), k).values, [0, 2, 1]),
      matmul: () => tf.matMul(x, y),
      chain: () => tf.sqrt(tf.abs(tf.sub(tf.add(tf.mul(x, y), 0.5), y))),
      softmax: () => tf.softmax(x),
      layerNorm() {
        const { mean, variance } = tf.moments(x, 1, true);
        return tf.add(tf.mul(tf.mul(tf.sub(x, mean), tf.rsqrt(tf.add(variance, 1e-5))), y), z);
      },
      sum: () => tf.sum(x),
      add: () => tf.add(x, y),
    }[name];
    return { run: () => tf.tidy(() => void compute()), answer: () => tf.tidy(() => compute().dataSync()) };
  },
});
