import { engineMemory, evaluate, finetune, loadModel, transcribe } from "ossicle";
import { expect, test } from "vitest";
import { failure } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { dataPath, SAMPLE, temporaryFolder } from "../support/files.ts";

const CTC = "facebook/wav2vec2-base-960h";
const SPOKEN =
  /^The smallest bones in the body carry every sound we hear\W+This sentence was turned into text on your own computer/i;

test("wav2vec2's word error rate on LibriSpeech is within 0.2 points of transformers' 6.70%, in under two fifths of the memory", async () => {
  const before = (await engineMemory()).liveBytes;
  using model = await loadModel(CTC, { precision: "int8" });
  expect((await engineMemory()).liveBytes - before).toBeLessThan(0.4 * 377e6);
  expect((await evaluate(dataPath("librispeech"), { model })).wer).toBeLessThan(0.069);
  await expect(transcribe(SAMPLE, { model, precision: "float32" })).rejects.toThrow(
    failure("INVALID_ARGUMENT", /loaded with precision "int8"/),
  );
  await expect(finetune("absent", { output: temporaryFolder(), precision: "int8" })).rejects.toThrow(
    failure("INVALID_ARGUMENT", /precision/),
  );
});

test.each([
  ["openai/whisper-base", "", "native"],
  ["openai/whisper-base", "avx2", "native AVX2\n"],
  [CTC, "0", "WebAssembly"],
])("%s writes the sample's words (OSSICLE_NATIVE=%s)", async (model, OSSICLE_NATIVE, kernels) => {
  const env = { OSSICLE_NATIVE };
  expect((await ossicle(["info"], { env })).stdout).toContain(`Kernels: ${kernels}`);
  const { stdout } = await ossicle(["transcribe", SAMPLE, "--model", model, "--precision", "int8"], { env });
  expect(stdout).toMatch(SPOKEN);
});
