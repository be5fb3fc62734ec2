/** Time and memory of one call, in a process of its own: `node --expose-gc memory-run.js NAME ARGUMENT`. */
import { readFileSync, writeFileSync } from "node:fs";
import { alignLogits, loadNgram, Vocabulary } from "ossicle";
import { forcedAlign } from "ossicle/ctc";
import { rand, randn } from "ossicle/tensor";

const resident = (field) =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync("/proc/self/status", "utf8"))[1]) * 1024;

async function measure(label, work) {
  globalThis.gc();
  // Resets the peak.
  writeFileSync("/proc/self/clear_refs", "5");
  const [before, start] = [resident("VmRSS"), performance.now()];
  const result = await work();
  const [seconds, peak] = [(performance.now() - start) / 1000, resident("VmHWM") - before];
  console.log(`  ${label}: ${seconds.toFixed(2)} s, ${(peak / 1e6).toFixed(0)} MB more at the peak`);
  return { result, peak, before };
}

/** Logits for random words at 14 letters a second, where one letter in twenty peaks at a wrong label. */
function syntheticSpeech(hours, vocabulary) {
  const [frames, words, starts] = [hours * 180_000, [], []];
  const logits = new Float32Array(frames * vocabulary.size);
  for (let frame = 0; frame < frames; frame++) logits[frame * vocabulary.size] = 8;
  let state = 1;
  function below(limit) {
    state = (state * 48_271) % 2_147_483_647;
    return state % limit;
  }
  for (let frame = 10; frame < frames - 100; frame += words.length % 15 ? 0 : 25) {
    const labels = Array.from({ length: 2 + below(6) }, () => 2 + below(26));
    starts.push(frame / 50);
    words.push(vocabulary.decode(labels) + (words.length % 15 === 14 ? "." : ""));
    for (const label of [...labels, 1]) {
      logits[frame * vocabulary.size + label] = 10;
      logits[frame * vocabulary.size + (below(20) ? label : 2 + below(26))] = 16;
      frame += 2 + below(3);
    }
  }
  return { logits, words, starts };
}

async function alignHours(hours, textOf) {
  const vocabulary = Vocabulary.from(["<pad>", "|", ..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"]);
  const { logits, words, starts } = syntheticSpeech(Number(hours), vocabulary);
  const text = textOf(words).join(" ");
  const { result } = await measure(`${hours} h, ${words.length} words`, () =>
    alignLogits(logits, text, { vocabulary, frameSeconds: 0.02 }),
  );
  const wrong = result.segments
    .flatMap((segment) => segment.words)
    .filter(({ start }, index) => Math.abs(start - starts[index]) > 0.15);
  console.log(
    `    ${wrong.length} words start more than 150 ms from their first spike; first warning: ${result.warnings[0]?.code}`,
  );
}

const RUNS = {
  async forcedAlign() {
    const [logits, labels] = [
      randn([1, 180_000, 32], { seed: 0 }),
      rand([1, 50_000], { seed: 1 }).mul(31).floor().add(1).toArray(),
    ];
    await measure("forcedAlign, 180,000 frames by 50,000 labels", () => forcedAlign(logits, labels));
  },
  align: (hours) => alignHours(hours, (words) => words),
  mismatch: (hours) => alignHours(hours, (words) => words.map((word) => [...word].reverse().join("")).reverse()),
  async ngram(path) {
    const { result: lm, peak, before } = await measure("loadNgram", () => loadNgram(path));
    lm.score(["w0"]);
    globalThis.gc();
    const each = (bytes) => (bytes / lm.size).toFixed(1);
    console.log(
      `  ${lm.size} n-grams: ${each(peak)} bytes each at the peak, ${each(resident("VmRSS") - before)} afterwards`,
    );
  },
};

await RUNS[process.argv[2]](process.argv[3]);
