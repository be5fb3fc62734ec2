/**
 * A minimal transcriber on onnxruntime-node: `node onnx-once.cjs MODEL WAV [unpacked]`, for 16-bit mono at 16 kHz. Of
 * Parakeet it runs only the encoder, and the samples stand in for their features.
 */
const { readFileSync } = require("node:fs");
const ort = require("../../.peers/node/node_modules/onnxruntime-node");

const TOKENS = ["", "", "", "", ..." ETAONIHSRDLUMWCFGYPBVK'XJQZ"];
const WAV_HEADER_BYTES = 44;

async function main(model, path, packing) {
  const session = await ort.InferenceSession.create(model, {
    intraOpNumThreads: 2,
    graphOptimizationLevel: model.includes("optimised") ? "disabled" : "all",
    extra: { session: { disable_prepacking: packing === "unpacked" ? "1" : "0" } },
  });
  const integers = new Int16Array(new Uint8Array(readFileSync(path).subarray(WAV_HEADER_BYTES)).buffer);
  const samples = new Float32Array(integers).map((sample) => sample / 32_768);
  if (session.inputNames.includes("features")) {
    const frames = Math.floor(samples.length / 160);
    await session.run({ features: new ort.Tensor(samples.slice(0, 128 * frames), [1, frames, 128]) });
    return;
  }
  const { data, dims } = (await session.run({ samples: new ort.Tensor(samples, [1, samples.length]) })).logits;
  const best = Array.from({ length: dims[1] }, (_, frame) => {
    const scores = data.subarray(frame * dims[2], (frame + 1) * dims[2]);
    return scores.indexOf(Math.max(...scores));
  });
  const text = best.map((label, frame) => (label === best[frame - 1] ? "" : TOKENS[label])).join("");
  console.log(text.replaceAll(/ +/g, " "));
}

main(...process.argv.slice(2));
