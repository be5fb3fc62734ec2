/** What the drivers share in cutting a product into tasks. */
import { ceilDiv, roundUp } from "../../../core/shape.js";

/** A multiple of every microkernel's tile height. */
export const ROW_STEP = 12;
/** A multiply-add costs about this share of moving one element. */
export const WORK_PER_PRODUCT = 1 / 16;

/** A multiple of `step`, near `max` or below, that cuts `count` into blocks of about one size. */
export function evenBlock(count: number, max: number, step: number): number {
  return roundUp(count / ceilDiv(count, max), step);
}
