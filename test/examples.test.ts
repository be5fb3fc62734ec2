import { expect, test } from "vitest";
import { node } from "./support/command.ts";

async function run(name) {
  const { status, stdout, stderr } = await node(["--import", "tsx", `examples/${name}.ts`]);
  expect(status, stderr).toBe(0);
  return stdout;
}

test("the convolutional network learns to tell sweeps apart", async () => {
  expect(Number(/accuracy (.*)/.exec(await run("classify-sweeps"))[1])).toBeGreaterThan(0.95);
});

test("the transformer writes out the sentence that it learnt", async () => {
  expect(await run("tiny-transformer")).toBe("the smallest bones in the body carry every sound we hear\n");
});
