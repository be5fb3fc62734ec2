import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { finetune } from "ossicle";
import { expect, test } from "vitest";
import { failure } from "../support/check.ts";
import { ossicle } from "../support/command.ts";
import { alteredModel, fixture, projectPath, TINY_MODEL, temporaryFolder } from "../support/files.ts";
import { datasetOf, resultsIn, SHORT_CLIPS } from "../support/training.ts";

const SETTINGS = { model: TINY_MODEL, epochs: 4, batchSeconds: 2, learningRate: 0.003, seed: 7 };

async function leftAlone(dataset, settings = SETTINGS) {
  const output = temporaryFolder();
  await finetune(dataset, { ...settings, output });
  return output;
}

test("a run that is cancelled again and again ends with the same bytes as one left alone", async () => {
  const [dataset, output, starts] = [datasetOf(SHORT_CLIPS), temporaryFolder(), []];
  for (let isDone = false; !isDone; ) {
    const controller = new AbortController();
    const options = {
      ...(starts.length === 0 && SETTINGS),
      output,
      resume: true,
      signal: controller.signal,
      onStart: ({ stepsDone }) => starts.push(stepsDone),
      onProgress: ({ stage }) => stage === "train" && controller.abort(),
    };
    isDone = await finetune(dataset, options).catch((error) => expect(error).toEqual(failure("CANCELLED")) && false);
  }
  expect(new Set(starts).size).toBeGreaterThan(4);
  expect(resultsIn(output)).toEqual(resultsIn(await leftAlone(dataset)));
});

test("so does a command that gets Ctrl-C, and is then killed outright", async () => {
  const [dataset, output] = [datasetOf(SHORT_CLIPS), temporaryFolder()];
  const settings = [
    "--model",
    TINY_MODEL,
    "--epochs",
    "30",
    "--batch-seconds",
    "2",
    "--learning-rate",
    "0.003",
    "--seed",
    "7",
  ];
  const command = ["finetune", dataset, "--output", output, "--resume", ...settings];
  const stopped = (signal, cue) =>
    ossicle(command, {
      whileRunning: (child) => child.stderr.on("data", (text) => cue.test(text) && !child.killed && child.kill(signal)),
    });

  expect(await stopped("SIGINT", /Epoch 2:/)).toMatchObject({ status: 130, stderr: expect.stringMatching(/--resume/) });
  expect(await stopped("SIGKILL", /Epoch 9:/)).toMatchObject({
    status: null,
    stderr: expect.stringMatching(/Resuming after step/),
  });
  writeFileSync(join(output, `.${crypto.randomUUID()}.incomplete`), "left by a write that was killed");
  const { status, stdout, stderr } = await ossicle(command);
  expect([status, stdout, stderr]).toEqual([
    0,
    expect.stringMatching(/^Saved epoch \d+/),
    expect.stringMatching(/0 of 2 layers.*left/s),
  ]);
  const alone = await leftAlone(dataset, { ...SETTINGS, epochs: 30 });
  expect([readdirSync(output), resultsIn(output)]).toEqual([readdirSync(alone), resultsIn(alone)]);
});

test("a finished run can be given more epochs, but no other settings or data", async () => {
  const dataset = datasetOf(SHORT_CLIPS);
  const options = { output: await leftAlone(dataset), resume: true };
  await expect(finetune(dataset, { ...options, seed: 8 })).rejects.toEqual(
    failure("INVALID_ARGUMENT", /seed 7, not 8/),
  );
  await expect(finetune(datasetOf(SHORT_CLIPS.slice(1)), options)).rejects.toEqual(
    failure("INVALID_ARGUMENT", /clips/),
  );
  expect(await finetune(dataset, { ...options, epochs: 5 })).toMatchObject({
    stepsDone: 16,
    steps: 20,
    history: { length: 6 },
  });
});

test("a checkpoint that is cut, or of a later version, is refused and left as it is", async () => {
  const dataset = datasetOf(SHORT_CLIPS);
  const output = await leftAlone(dataset);
  const path = join(output, "training.checkpoint");
  const whole = readFileSync(path, "latin1");
  for (const [content, cause] of [
    [whole.slice(0, -9), /cut short/],
    [whole.replace('"version":"1"', '"version":"2"'), /version 2/],
  ]) {
    writeFileSync(path, content, "latin1");
    await expect(finetune(dataset, { output, resume: true })).rejects.toEqual(failure("BAD_CHECKPOINT", cause));
    expect(readFileSync(path, "latin1")).toBe(content);
  }
});

test("other audio or other starting weights are refused, but the model may have moved", async () => {
  const dataset = datasetOf(SHORT_CLIPS);
  const options = { output: await leftAlone(dataset), resume: true };
  const shifted = datasetOf(SHORT_CLIPS.map(([start, end, text]) => [start + 1, end + 1, text]));
  await expect(finetune(shifted, options)).rejects.toEqual(failure("INVALID_ARGUMENT", /training clips/));
  const other = { ...options, model: fixture("wav2vec2-half") };
  await expect(finetune(dataset, other)).rejects.toEqual(failure("INVALID_ARGUMENT", /another model/));
  expect(await finetune(dataset, { ...options, model: alteredModel({}) })).toMatchObject({ stepsDone: 16 });
});

test("the best epoch that is reported is the one in the folder, whatever became of its weights", async () => {
  const dataset = datasetOf(SHORT_CLIPS);
  const [short, long] = [await leftAlone(dataset, { ...SETTINGS, epochs: 1 }), temporaryFolder()];
  const { best } = await finetune(dataset, { ...SETTINGS, epochs: 12, output: long });
  // As if a run had been killed after saving a better model, and before its checkpoint.
  cpSync(join(long, "model.safetensors"), join(short, "model.safetensors"));
  expect((await finetune(dataset, { output: short, resume: true })).best).toEqual(best);
  rmSync(join(short, "model.safetensors"));
  expect((await finetune(dataset, { output: short, resume: true })).best.epoch).toBe(1);
  expect(readdirSync(short)).toContain("model.safetensors");
});

// The fixture was written by the release that defined the version, and must never be made again.
test("a checkpoint of version 1 resumes", async () => {
  const output = temporaryFolder();
  cpSync(projectPath("test/stored/training-v1.checkpoint"), join(output, "training.checkpoint"));
  const { stepsDone, losses, history } = await finetune(datasetOf(SHORT_CLIPS), {
    model: TINY_MODEL,
    output,
    resume: true,
    epochs: 5,
  });
  expect([stepsDone, losses.length]).toEqual([16, 20]);
  expect(history[5].loss).toBeLessThan(history[0].loss / 2);
});
