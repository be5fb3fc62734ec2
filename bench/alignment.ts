import { execFileSync } from "node:child_process";
import { align, alignLogits, type Segment } from "ossicle";
import { boundaryErrors, clipsOf, disturbed, joined, mean, SPEAKERS } from "../test/support/aligned.ts";
import { Contender } from "./contender.ts";
import { loadDefaultModel, logitsFile } from "./corpus.ts";
import { dataPath, projectPath, readFloats, workPath } from "./files.ts";
import { TORCHAUDIO } from "./runtimes/index.ts";

/** Word boundaries against the reference, beside torchaudio's spans on the same logits. */
export async function compareBoundaries(): Promise<void> {
  using model = await loadDefaultModel();
  using peer = new Contender(TORCHAUDIO);
  const [data, answer] = [dataPath(""), workPath("answer.f32")];
  const { vocabulary, frameSeconds } = model;
  const clips = await clipsOf(data, SPEAKERS.heldOut);
  const cases = {
    "tuning speaker, by clip": await clipsOf(data, SPEAKERS.tuning),
    "held-out speaker, by clip": clips,
    "that chapter joined": [{ ...joined(clips), name: "joined" }],
    "with other speech and an unspoken sentence": [{ ...(await disturbed(data, clips)), name: "disturbed" }],
  };

  for (const [label, recordings] of Object.entries(cases)) {
    const errors: Record<string, number[]> = { align: [], alignLogits: [], torchaudio: [] };
    for (const { name, samples, sampleRate, text, words, unspokenSegment } of recordings) {
      const logits = await logitsFile(model, name, async () => samples);
      const errorsOf = ({ segments }: { segments: Pick<Segment, "words">[] }): number[] =>
        boundaryErrors(
          segments.filter((_, index) => index !== unspokenSegment).flatMap((segment) => segment.words),
          words,
        );
      const ours = await align({ samples, sampleRate }, text, { model });
      errors.align.push(...errorsOf(ours));
      errors.alignLogits.push(...errorsOf(alignLogits(readFloats(logits), text, { vocabulary, frameSeconds })));

      const targets = [vocabulary.encode(text.replaceAll(".", ""))];
      const settings = {
        inputs: [logits],
        classes: vocabulary.size,
        targets,
        delimiter: vocabulary.tokens.indexOf("|"),
      };
      await peer.ask({ do: "prepare", task: "wordSpans", settings, threads: 2, answer });
      const edges = Array.from(readFloats(answer), (frame) => frame * frameSeconds);
      const timed = ({ words }: Segment) => ({
        words: words.map((word) => ({ ...word, start: edges.shift() ?? NaN, end: edges.shift() ?? NaN })),
      });
      errors.torchaudio.push(...errorsOf({ segments: ours.segments.map(timed) }));
    }
    const figures = Object.entries(errors).map(([name, all]) => `${name} ${mean(all).toFixed(1)} ms`);
    console.log(`  ${label}, ${errors.align.length / 2} words: ${figures.join(", ")}`);
  }
}

export async function measureLongAlignments(): Promise<void> {
  const runs = [
    ["forcedAlign"],
    ...["align", "mismatch"].flatMap((name) => ["1", "5", "10"].map((hours) => [name, hours])),
  ];
  for (const run of runs)
    execFileSync(process.execPath, ["--expose-gc", projectPath("bench/memory-run.js"), ...run], { stdio: "inherit" });
}
