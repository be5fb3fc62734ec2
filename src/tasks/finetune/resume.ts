/** What must be unchanged for a run to be resumed. */
import { describe, OssicleError } from "../../core/errors.js";
import type { Run } from "./checkpoint.js";
import type { TrainingSettings } from "./types.js";

const DIFFERENCES: Readonly<Record<keyof Run["digests"], string>> = {
  training: "its training clips or their transcripts were others. Give the same dataset, with --eval if it had that",
  heldOut: "it was measured on other clips. Give the same --eval",
  model: "it started from another model. Give the same --model",
};

/**
 * The settings that were given, over those of the run that is resumed. The model may have moved, and epochs may rise.
 */
export function withStored(settings: Partial<TrainingSettings>, run: Run | undefined): Partial<TrainingSettings> {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  for (const [name, value] of run ? given : []) {
    const stored = run?.settings[name as keyof TrainingSettings];
    if (value === stored || name === "model" || (name === "epochs" && Number(value) > Number(stored))) continue;
    throw cannotResume(
      `it was started with ${name} ${describe(stored)}, not ${describe(value)}. Leave that option out`,
    );
  }
  return { ...run?.settings, ...Object.fromEntries(given) };
}

export function checkSameStart(stored: Run, run: Run): void {
  for (const part of Object.keys(DIFFERENCES) as (keyof Run["digests"])[]) {
    if (stored.digests[part] !== run.digests[part]) throw cannotResume(DIFFERENCES[part]);
  }
}

function cannotResume(reason: string): OssicleError {
  return new OssicleError("INVALID_ARGUMENT", `Cannot resume the run: ${reason}, or start a new run.`);
}
