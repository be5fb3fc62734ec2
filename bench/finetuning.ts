/** Whole fine-tuning runs on accented English, with every setting at its default unless it is named here. */

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { type Evaluation, engineMemory, evaluate, type FinetuneOptions, finetune, loadModel } from "ossicle";
import { percent } from "../dist/cli/units.js";
import { dataPath, projectPath, workPath } from "./files.ts";
import { PYTHON } from "./runtimes/index.ts";

const LATIN = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const CYRILLIC = "абцдефгхийклмнопщрстувшжыз";

const ratesOf = ({ wer, cer }: { wer: number; cer: number }): string => `WER ${percent(wer)}, CER ${percent(cer)}`;

export async function adaptToAccents(): Promise<void> {
  const [output, test] = [workPath("tuned"), dataPath("accented/test")];
  console.log(`  Test set before: ${ratesOf(await evaluateOnce("facebook/wav2vec2-base-960h", test))}`);
  await train(dataPath("accented/train"), { output });
  await report(output, test);
}

/** The real encoder without its head, on transcripts that are turned letter by letter into Cyrillic. */
export async function learnNewAlphabet(): Promise<void> {
  const [model, output] = [workPath("bare"), workPath("tuned-cyrillic")];
  python("strip-head", model);
  await train(transliterated("train"), { model, output, epochs: 2 });
  await report(output, transliterated("test"));
}

/** Random weights of XLS-R 300M's size, stopped after a few steps, and resumed for a few more. */
export async function stepLargeModel(): Promise<void> {
  const [model, output] = [workPath("large"), workPath("tuned-large")];
  python("make-large", model);
  for (const [resume, lastStep] of [
    [false, 6],
    [true, 8],
  ] as const) {
    const controller = new AbortController();
    await train(dataPath("accented/train"), {
      model,
      output,
      resume,
      signal: controller.signal,
      onProgress({ stage, done, loss }) {
        if (stage === "train") console.log(`  Step ${done}: loss ${loss?.toFixed(3)}`);
        if (stage === "train" && done >= lastStep) controller.abort();
      },
    }).catch((error) => (controller.signal.aborted && error.code === "CANCELLED" ? undefined : Promise.reject(error)));
  }
}

export function recogniseDigits(): void {
  const example = projectPath("examples/spoken-digits.ts");
  const log = execFileSync(process.execPath, ["--import", "tsx", example, dataPath("digits")], { encoding: "utf8" });
  console.log(`  ${log.trim().split("\n").slice(-2).join("; ")}`);
}

async function train(dataset: string, options: FinetuneOptions): Promise<void> {
  const start = performance.now();
  try {
    await finetune(dataset, {
      overwrite: true,
      onStart: ({ settings, steps, layers }) =>
        console.log(`  ${settings.epochs} epochs, ${steps} steps, ${settings.freezeLayers} of ${layers} layers frozen`),
      onEpoch: (result) =>
        console.log(`  Epoch ${result.epoch}, held out: loss ${result.loss.toFixed(3)}, ${ratesOf(result)}`),
      ...options,
    });
  } finally {
    const [tensors, resident] = [(await engineMemory()).peakBytes, process.resourceUsage().maxRSS * 1024];
    const peaks = `${Math.round(tensors / 1e6)} MB of tensors, ${Math.round(resident / 1e6)} MB resident`;
    console.log(`  ${Math.round((performance.now() - start) / 1000)} s; at most ${peaks}`);
  }
}

async function report(model: string, test: string): Promise<void> {
  const { files, ...rates } = await evaluateOnce(model, test);
  const theirs: string[] = JSON.parse(python("transcribe", model, ...files.map(({ file }) => file)));
  const same = files.filter(({ hypothesis }, index) => hypothesis === theirs[index]).length;
  console.log(
    `  Test set after: ${ratesOf(rates)}; transformers gives the same text for ${same} of ${files.length} clips`,
  );
}

/** Frees the model afterwards, so that it takes no memory from training. */
async function evaluateOnce(name: string, dataset: string): Promise<Evaluation> {
  using model = await loadModel(name);
  return await evaluate(dataset, { model });
}

function transliterated(part: string): string {
  const [header, ...rows] = readFileSync(dataPath(`accented/${part}/metadata.csv`), "utf8")
    .trim()
    .split("\n");
  const converted = rows.map((row) => {
    const [file, text] = row.split(",");
    return `${dataPath(`accented/${part}/${file}`)},${text.replaceAll(/[A-Z]/g, (letter) => CYRILLIC[LATIN.indexOf(letter)])}`;
  });
  writeFileSync(workPath(`cyrillic-${part}.csv`), [header, ...converted].join("\n"));
  return workPath(`cyrillic-${part}.csv`);
}

function python(...options: string[]): string {
  return execFileSync(PYTHON, [projectPath("reference/tuned_models.py"), ...options], {
    encoding: "utf8",
    stdio: "pipe",
  });
}
