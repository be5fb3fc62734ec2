import type { Runtime } from "../contender.ts";
import { peerPath, projectPath } from "../files.ts";

const inNode = (script: string, ...options: string[]): string[] => [
  process.execPath,
  "--import",
  "tsx",
  projectPath(`bench/runtimes/${script}.ts`),
  ...options,
];

export const PYTHON = peerPath("python/bin/python");

export const OSSICLE: Runtime = { name: "Ossicle", command: inNode("ossicle") };
export const OSSICLE_WASM: Runtime = { ...OSSICLE, env: { OSSICLE_NATIVE: "0" } };
export const OSSICLE_AVX2: Runtime = { ...OSSICLE, env: { OSSICLE_NATIVE: "avx2" } };
export const ONNX_NODE: Runtime = { name: "onnxruntime-node", command: inNode("onnxruntime", "onnxruntime-node") };
export const ONNX_WEB: Runtime = { name: "onnxruntime-web", command: inNode("onnxruntime", "onnxruntime-web") };
export const onNode24 = (runtime: Runtime): Runtime => ({
  ...runtime,
  note: "Node 24",
  command: runtime.command.with(0, peerPath("node24/bin/node")),
});
export const TENSORFLOW: Runtime = { name: "TensorFlow.js", command: inNode("tensorflow") };
export const JAX: Runtime = { name: "jax-js", command: inNode("jax") };
export const PYTORCH: Runtime = { name: "PyTorch", command: [PYTHON, projectPath("reference/peer.py")] };
/** By default, glibc maps each large result afresh, and PyTorch then pays for a fault on every page of it. */
export const PYTORCH_POOLED: Runtime = {
  ...PYTORCH,
  note: "memory reused",
  env: { MALLOC_MMAP_MAX_: "0", MALLOC_TRIM_THRESHOLD_: String(2 ** 32) },
};

export const ON_CPU: readonly Runtime[] = [OSSICLE, PYTORCH, PYTORCH_POOLED];
export const ON_GPU: readonly Runtime[] = [
  { ...OSSICLE, env: { BENCH_DEVICE: "gpu" } },
  {
    name: "PyTorch on CUDA",
    command: [process.env.CUDA_PYTHON ?? peerPath("cuda/bin/python"), projectPath("reference/peer.py")],
    env: { BENCH_DEVICE: "cuda" },
  },
];

const decoder = (name: string, ...flags: string[]): Runtime => ({
  name,
  command: [peerPath("decoders/bin/python"), projectPath("reference/decoders.py"), name, ...flags],
});

export const TORCHAUDIO = decoder("torchaudio");
export const MONOTONIC_ALIGN = decoder("monotonic-align");
export const PYCTCDECODE = decoder("pyctcdecode");
export const PYCTCDECODE_POOL: Runtime = { ...decoder("pyctcdecode", "pool"), note: "two processes" };
export const FLASHLIGHT = decoder("flashlight-text");

const library = (name: string): Runtime => ({ name, command: [...PYTORCH.command, name] });

export const FASTER_WHISPER = library("faster-whisper");
export const WHISPER_CPP = library("pywhispercpp");
