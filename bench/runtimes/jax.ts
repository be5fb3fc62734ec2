import { resolveObjectURL } from "node:buffer";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { peerPath, readFloats } from "../files.ts";
import type { OperationSettings } from "../operations.ts";
import { serve } from "./serve.ts";

const BRIDGE = `const port = require("node:worker_threads").parentPort;
  globalThis.self = globalThis;
  globalThis.postMessage = (message) => port.postMessage(message);
  port.on("message", (data) => self.onmessage({ data }));`;

/** jax-js uses threads only where there are web workers, so it is given some. */
class WebWorker {
  onmessage?: (event: { data: unknown }) => void;
  private readonly thread: Promise<Worker>;

  constructor(url: string) {
    this.thread = (resolveObjectURL(url) as Blob)
      .text()
      .then((code) =>
        new Worker(BRIDGE + code, { eval: true, execArgv: [] }).on("message", (data) => this.onmessage?.({ data })),
      );
  }

  async postMessage(message: unknown): Promise<void> {
    (await this.thread).postMessage(message);
  }
}

const { version } = JSON.parse(readFileSync(peerPath("node/node_modules/@jax-js/jax/package.json"), "utf8"));

await serve(`jax-js ${version}`, {
  async operation(settings, threads) {
    Object.assign(globalThis, { Worker: WebWorker, navigator: { hardwareConcurrency: threads } });
    const { init, defaultDevice, jit, lax, nn, numpy: np } = createRequire(peerPath("node/"))("@jax-js/jax");
    await init("wasm");
    defaultDevice("wasm");

    const { name, inputs, parameters } = settings as unknown as OperationSettings;
    const operands = inputs.map(({ path, shape }) => np.array(readFloats(path), { shape }));
    type Operand = (typeof operands)[number];
    const functions: Record<typeof name, (...values: Operand[]) => Operand> = {
      copy: (x) => x.add(0),
      // A transpose alone is a view, so something must be done to it.
      permute: (x) => np.transpose(x, parameters).neg(),
      topk: (x) => lax.topK(x, ...parameters)[0],
      matmul: (x, y) => np.matmul(x, y),
      chain: (x, y) => np.sqrt(np.abs(x.mul(y.ref).add(0.5).sub(y))),
      softmax: (x) => nn.softmax(x),
      layerNorm: (x, y, z) => nn.standardize(x, -1, { epsilon: 1e-5 }).mul(y).add(z),
      sum: (x) => x.sum(),
      add: (x, y) => x.add(y),
    };
    const compiled = jit(functions[name]);
    const compute = (): Operand => compiled(...operands.map((operand) => operand.ref));
    return {
      run: async () => (await compute().blockUntilReady()).dispose(),
      answer: () => (name === "permute" ? compute().neg() : compute()).data(),
    };
  },
});
