/** The model's speed-up on two threads, beside that of the bare microkernel on cache-resident operands. */
import { ContenderGroup } from "./contender.ts";
import { workPath } from "./files.ts";
import { type Entry, median, timeInterleaved } from "./race.ts";
import { OSSICLE } from "./runtimes/index.ts";
import { writeSpeech } from "./speed.ts";

const ROUNDS = 15;

export async function compareScaling(): Promise<void> {
  using contenders = new ContenderGroup();
  const [settings, answer] = [{ input: await writeSpeech(10), precision: "float32" }, workPath("answer.f32")];
  const entries: Entry[] = [];
  for (const task of ["wav2vec2", "microkernel"]) {
    for (const threads of [1, 2]) {
      const contender = contenders.start(OSSICLE);
      await contender.ask({ do: "prepare", task, settings, threads, answer });
      entries.push({ contender, label: task, calls: 1, times: [] });
    }
  }
  await timeInterleaved(entries, ROUNDS);
  const [model, microkernel] = [0, 2].map((first) => {
    const [alone, together] = [first, first + 1].map((index) => median(entries[index].times));
    const gain = alone / together;
    console.log(
      `  ${entries[first].label}: ${alone.toFixed(0)} ms on one thread, ${together.toFixed(0)} ms on two, ${gain.toFixed(2)}x`,
    );
    return gain;
  });
  console.log(`  The model's ratio is ${((100 * model) / microkernel).toFixed(0)}% of the microkernel's`);
}
