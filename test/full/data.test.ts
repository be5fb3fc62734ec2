import { decodeLogits, Vocabulary } from "ossicle";
import { readAudio } from "ossicle/audio";
import { beamDecode, ctcLoss, greedyDecode, loadNgram } from "ossicle/ctc";
import { tensor } from "ossicle/tensor";
import { expect, test } from "vitest";
import { expectClose, scoped } from "../support/check.ts";
import { node } from "../support/command.ts";
import { dataPath, readJson } from "../support/files.ts";

test.each(Object.entries(readJson(dataPath("wav/expected.json")).files))(
  "%s gives SciPy's samples",
  async (name, expected) => {
    let sumOfSquares = 0;
    for (let channel = 0; channel < expected.channels; channel++) {
      const { samples, sampleRate } = await readAudio(dataPath(`wav/${name}`), { channel });
      expect([sampleRate, samples.length]).toEqual([expected.sample_rate, expected.frames]);
      const first = expected.first_frames.map((frame) => frame[channel]);
      expectClose(samples.subarray(0, first.length), first, 1e-7);
      sumOfSquares += samples.reduce((total, sample) => total + sample * sample, 0);
    }
    expectClose([sumOfSquares], [expected.sum_of_squares], 0, 1e-6);
  },
);

test("logits from another runtime decode to their text", () => {
  const { emissions, vocabulary, blank, text, frame_seconds } = readJson(
    dataPath("lm/emissions/wav2vec2-121-121726-0000.json"),
  );
  expect(
    decodeLogits(emissions, { vocabulary: Vocabulary.from(vocabulary, { blank }), frameSeconds: frame_seconds }).text,
  ).toBe(text);
});

test(
  "greedyDecode gives TensorFlow's answer on time-major input",
  scoped(() => {
    const { inputs, blank, input_lengths, decoded } = readJson(dataPath("vectors/tensorflow-ctc-greedy.json"));
    const logits = tensor(inputs.map((frame) => frame.map((item) => item.map(Math.log)))).transpose(0, 1);
    expect(greedyDecode(logits, { blank, lengths: input_lengths }).map(({ tokens }) => tokens)).toEqual(decoded);
  }),
);

test(
  "beamDecode gives TensorFlow's answers and scores",
  scoped(() => {
    const { inputs, blank, input_lengths, beam_width, decoded, log_probs, tolerance } = readJson(
      dataPath("vectors/tensorflow-ctc-beam.json"),
    );
    const [results] = beamDecode(tensor(inputs).transpose(0, 1), {
      blank,
      lengths: input_lengths,
      beam: beam_width,
      nBest: 2,
    });
    expect(results.map(({ tokens }) => tokens)).toEqual(decoded);
    expectClose(
      results.map(({ score }) => score),
      log_probs,
      tolerance,
    );
  }),
);

test.each(readJson(dataPath("lm/scores.json")).cases)(
  "$model gives its published scores",
  async ({ model, words, log10, total_with_end_of_sentence: total }) => {
    const lm = await loadNgram(dataPath(`lm/${model}`));
    expectClose(lm.score(words), log10, 1e-4);
    if (total) expectClose([lm.score(words, { end: true }).reduce((a, b) => a + b)], [total], 1e-4);
  },
);

test("a model without <unk> gives an unknown word -100, as KenLM does", async () => {
  expect((await loadNgram(dataPath("lm/kenlm/test_nounk.arpa"))).score(["not_found"], { start: false })).toEqual([
    -100,
  ]);
});

test.each(["tensorflow-ctc-loss-basic", "warp-ctc-options", "warp-ctc-small"])(
  "ctcLoss gives the published answers of %s",
  scoped((name) => {
    const { inputs, input_kind, blank, input_lengths, labels, costs, gradients, tolerance } = readJson(
      dataPath(`vectors/${name}.json`),
    );
    const toLogit = (value) => (input_kind === "logits" ? value : Math.log(value ?? NaN));
    const logits = tensor(
      inputs.map((frame) => frame.map((item) => item.map(toLogit))),
      { requiresGrad: true },
    );
    const losses = ctcLoss(logits.transpose(0, 1), labels, { blank, lengths: input_lengths, reduction: "none" });
    losses.sum().backward();
    expectClose(losses, costs, tolerance);
    if (gradients) expectClose(logits.grad, gradients.flat(2), tolerance);
  }),
);

test("the digits example learns from real speech", async () => {
  const { status, stdout, stderr } = await node([
    "--import",
    "tsx",
    "examples/spoken-digits.ts",
    dataPath("digits"),
    "30",
  ]);
  expect(status, stderr).toBe(0);
  expect(Number(/(\d+) of 200 right/.exec(stdout)[1])).toBeGreaterThan(100);
});
