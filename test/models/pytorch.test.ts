import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadModel } from "ossicle";
import { expect, test } from "vitest";
import { indexPytorch } from "../../dist/checkpoint/pytorch.js";
import { failure } from "../support/check.ts";
import { alteredModel, fixture, TINY_MODEL } from "../support/files.ts";

const stored = (name) => readFileSync(fixture(`pytorch/${name}.bin`));
const indexOf = (bytes) =>
  indexPytorch({
    name: "The file",
    size: bytes.length,
    remedy: "",
    read: async (target, at) => target.set(bytes.subarray(at, at + target.length)),
  });

function modelWith(files) {
  const folder = alteredModel({ "model.safetensors": null });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

async function logitsOf(folder) {
  using model = await loadModel(folder);
  using logits = await model.logits(Float32Array.from({ length: 4000 }, (_, index) => Math.sin(index ** 1.3)));
  return logits.data();
}

test.each([
  { "pytorch_model.bin": stored("whole") },
  {
    "part-1.bin": stored("whole"),
    "pytorch_model.bin.index.json": '{ "weight_map": { "lm_head.bias": "part-1.bin" } }',
  },
])("weights from torch.save give what safetensors do, whatever their strides and offsets (%#)", async (files) => {
  expect(await logitsOf(modelWith(files))).toEqual(await logitsOf(TINY_MODEL));
});

test("the newer pickle protocol is read too", async () => {
  const { file, position, shape } = (await indexOf(stored("protocol-4"))).get("x");
  const values = new Float32Array(shape[0]);
  await file.read(new Uint8Array(values.buffer), position);
  expect([...values]).toEqual([0, 1, 2]);
});

test.each([
  ["a program", stored("program"), /import "posix.mkdir".*no code is run/],
  ["the old format", stored("legacy"), /before 1.6/],
  ["half a file", stored("whole").subarray(0, 50_000), /cut short/],
  ["a pointer", "version https://git-lfs.github.com/spec/v1\n", /Git LFS/],
])("%s is refused", async (_, content, message) => {
  await expect(loadModel(modelWith({ "pytorch_model.bin": content }))).rejects.toEqual(
    failure("BAD_CHECKPOINT", message),
  );
  expect(existsSync("made-by-a-pickle")).toBe(false);
});
