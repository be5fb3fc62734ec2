/** Races of single operations. */
import { writeFileSync } from "node:fs";
import { arange, randn, scope } from "ossicle/tensor";
import { ContenderGroup, type Runtime } from "./contender.ts";
import { workPath } from "./files.ts";
import { type Case, COMMON_CASES, OTHER_CASES } from "./operation-cases.ts";
import { BRISK, figure, median, race, timed } from "./race.ts";
import { JAX, ON_CPU, ON_GPU, OSSICLE, PYTORCH_POOLED, TENSORFLOW } from "./runtimes/index.ts";

export interface OperationSettings extends Required<Pick<Case, "name" | "dtype" | "parameters">> {
  /** Files of float32, with their shapes. */
  readonly inputs: readonly { path: string; shape: number[] }[];
}

const ROUNDS = 11;
const ALL_CASES = Object.entries({ ...COMMON_CASES, ...OTHER_CASES });

export const OPERATION_RACES = Object.fromEntries(
  Object.entries(COMMON_CASES).map(([title, each]) => [
    title,
    () => raceOperation(each, [...ON_CPU, ...(each.dtype ? [] : [TENSORFLOW, JAX])]),
  ]),
);

export const GPU_OPERATION_RACES = Object.fromEntries(
  ALL_CASES.filter(([, { name, dtype }]) => dtype !== "float64" && name !== "inverse").map(([title, each]) => [
    title,
    () => raceOperation(each, ON_GPU),
  ]),
);

/** Every case whose title matches `ONLY`, against PyTorch reusing its memory. One process of each serves them all. */
export async function raceAllOperations(): Promise<void> {
  using group = new ContenderGroup();
  const contenders = [OSSICLE, PYTORCH_POOLED].map((runtime) => group.start(runtime));
  const ratios: number[] = [];
  for (const [title, each] of ALL_CASES.filter(([title]) => new RegExp(process.env.ONLY ?? "").test(title))) {
    const work = { task: "operation", settings: settingsOf(each), tolerance: each.tolerance ?? 0 };
    const [ours, theirs] = (await timed(contenders, { ...work, rounds: 7, pace: BRISK })).map(({ times }) =>
      median(times),
    );
    ratios.push(theirs / ours);
    console.log(`  ${title.padEnd(46)} ${figure(ours).padStart(8)} ms ${(theirs / ours).toFixed(2).padStart(7)}x`);
  }
  const mean = Math.exp(ratios.reduce((total, ratio) => total + Math.log(ratio), 0) / ratios.length);
  const under = (limit: number): string => `${ratios.filter((ratio) => ratio < limit).length} under ${limit}x`;
  console.log(`  The geometric mean of ${ratios.length} is ${mean.toFixed(2)}x, with ${under(1)} and ${under(0.5)}`);
}

function raceOperation(each: Case, runtimes: readonly Runtime[]): Promise<void> {
  const settings = settingsOf(each);
  const baseline =
    each.name === "permute" ? { label: "a plain copy", settings: { ...settings, name: "copy" } } : undefined;
  return race({ task: "operation", settings, runtimes, baseline, tolerance: each.tolerance ?? 0, rounds: ROUNDS });
}

function settingsOf({ name, shapes, dtype = "float32", parameters = [], ascending }: Case) {
  const inputs = shapes.map((shape, seed) => {
    const path = workPath(`input${seed}.f32`);
    const count = shape.reduce((a, b) => a * b);
    writeFileSync(
      path,
      scope(() => (ascending ? arange(count) : randn(shape, { seed })).data()),
    );
    return { path, shape };
  });
  return { name, inputs, dtype, parameters } satisfies OperationSettings;
}
