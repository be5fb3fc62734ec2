/** What the drivers share in cutting a product into tasks. */
import { clamp } from "../../../core/arrays.js";
import { ceilDiv, roundUp } from "../../../core/shape.js";
import { threadCount } from "../../../cpu/thread-count.js";

const TASKS_PER_THREAD = 4;

/** A multiple of every microkernel's tile height. */
export const ROW_STEP = 12;
/** A multiply-add costs about this share of moving one element. */
export const WORK_PER_PRODUCT = 1 / 16;

/** A multiple of `step`, near `max` or below, that cuts `count` into blocks of about one size. */
export function evenBlock(count: number, max: number, step: number): number {
  return roundUp(count / ceilDiv(count, max), step);
}

/** The tallest block of `rows`, within limits, that leaves each thread a few tasks. Each makes `tasksPerBlock`. */
export function rowsPerTask(rows: number, tasksPerBlock: number, { min, max }: { min: number; max: number }): number {
  const blocks = ceilDiv(TASKS_PER_THREAD * threadCount(), tasksPerBlock);
  return evenBlock(rows, clamp(rows / blocks, min, max), ROW_STEP);
}
