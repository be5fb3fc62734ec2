import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { evaluate, loadModel } from "ossicle";
import { readAudio } from "ossicle/audio";
import { percent } from "../dist/cli/units.js";
import { dataPath, largestDifference, projectPath, readFloats, workPath } from "./files.ts";
import { PYTHON } from "./runtimes/index.ts";

const BOUND = 2e-3;

/** Logits and error rates on every LibriSpeech clip, beside transformers in float32 and, as the truth, in float64. */
export async function compareAccuracy(): Promise<void> {
  const [dataset, expected] = [dataPath("librispeech"), workPath("librispeech")];
  if (!existsSync(`${expected}/summary.json`))
    execFileSync(PYTHON, [projectPath("reference/librispeech.py"), dataset, expected]);
  const theirs = JSON.parse(readFileSync(`${expected}/summary.json`, "utf8"));

  using model = await loadModel("facebook/wav2vec2-base-960h", { precision: "float32" });
  const ours = await evaluate(dataset, { model });

  console.log(
    `  Ossicle: WER ${percent(ours.wer)}, CER ${percent(ours.cer)}, ${ours.files.length} clips, ${ours.words} words`,
  );
  console.log(`  transformers ${theirs.transformers}: WER ${percent(theirs.wer)}, CER ${percent(theirs.cer)}`);

  const rows: number[][] = [];
  for (const { file } of ours.files) {
    using tensor = await model.logits((await readAudio(file)).samples);
    const logits = tensor.data() as Float32Array;
    const [single, double] = ["float32", "float64"].map((type) => readFloats(`${expected}/${basename(file)}.${type}`));
    rows.push([
      largestDifference(logits, single),
      largestDifference(logits, double),
      largestDifference(single, double),
    ]);
  }
  console.log("  The largest difference among each clip's logits:");
  ["Ossicle to float32", "Ossicle to float64", "float32 to float64"].forEach((pair, column) => {
    const sorted = rows.map((row) => row[column]).sort((a, b) => a - b);
    const [median, worst] = [sorted[sorted.length >> 1], sorted[sorted.length - 1]].map((each) =>
      each.toExponential(1),
    );
    console.log(
      `  ${pair}: median ${median}, worst ${worst}, ${sorted.filter((each) => each > BOUND).length} clips over ${BOUND}`,
    );
  });
}

/** Error rates on every LibriSpeech clip, in float32 and in another precision. */
export async function comparePrecision(other: "auto" | "int8"): Promise<void> {
  for (const name of ["facebook/wav2vec2-base-960h", "openai/whisper-base"]) {
    let exact: readonly { hypothesis: string }[] | undefined;
    for (const precision of ["float32", other] as const) {
      using model = await loadModel(name, { precision });
      const { wer, cer, files } = await evaluate(dataPath("librispeech"), { model });
      exact ??= files;
      const changed = files.filter(({ hypothesis }, index) => hypothesis !== exact?.[index].hypothesis).length;
      console.log(`  ${name} in ${precision}: WER ${percent(wer)}, CER ${percent(cer)}, ${changed} clips changed`);
    }
  }
}
