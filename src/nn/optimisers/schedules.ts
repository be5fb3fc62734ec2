import { checkInteger, checkOptions } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";

/** The learning rate for a step, counted from 0. */
export type Schedule = (step: number) => number;

/** The options of a learning-rate schedule. */
export interface ScheduleOptions {
  /** The highest rate, which the warm-up ends at. */
  peak: number;
  /** When the rate has fallen to `final`. */
  totalSteps: number;
  /** How long the rate rises from 0. The default is 0. */
  warmupSteps?: number;
  /** The default is 0. */
  final?: number;
}

/**
 * Linear warm-up and then linear decay, as in transformers.
 *
 * @example
 * [0, 1, 2, 4, 6].map(linearSchedule({ peak: 1, warmupSteps: 2, totalSteps: 6 })); // [0, 0.5, 1, 0.5, 0]
 */
export function linearSchedule(options: ScheduleOptions): Schedule {
  return withWarmup("linearSchedule", options, (progress) => 1 - progress);
}

/**
 * Linear warm-up and then cosine decay, as in transformers.
 *
 * @example
 * [0, 1, 2, 3].map(cosineSchedule({ peak: 1, totalSteps: 3 })); // [1, 0.75, 0.25, 0]
 */
export function cosineSchedule(options: ScheduleOptions): Schedule {
  return withWarmup("cosineSchedule", options, (progress) => (1 + Math.cos(Math.PI * progress)) / 2);
}

/** `decay` falls from 1 to 0 as its argument rises from 0 to 1. */
function withWarmup(name: string, options: ScheduleOptions, decay: (progress: number) => number): Schedule {
  checkOptions(name, options, ["peak", "totalSteps", "warmupSteps", "final"]);
  const { peak, totalSteps, warmupSteps = 0, final = 0 } = options;
  if (!(peak >= 0 && final >= 0)) throw invalidArgument(`${name}: peak and final`, "at least 0", [peak, final]);
  checkInteger(`${name}: totalSteps`, totalSteps, 1);
  checkInteger(`${name}: warmupSteps`, warmupSteps, 0, totalSteps);
  return (step) => {
    if (step < warmupSteps) return (peak * step) / warmupSteps;
    if (step >= totalSteps) return final;
    return final + (peak - final) * decay((step - warmupSteps) / (totalSteps - warmupSteps));
  };
}
