/** Checks of the arguments that callers give. */
import { describe, invalidArgument, OssicleError } from "./errors.js";
import { isPlainObject } from "./plain-object.js";

/** Throws unless `value` is a whole number from `least` to `most`. */
export function checkInteger(subject: string, value: number, least: number, most = Infinity): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  const bounds = most === Infinity ? `of at least ${least}` : `from ${least} to ${most}`;
  throw invalidArgument(subject, `a whole number ${bounds}`, value);
}

/** Throws unless `value` is one of `choices`. */
export function checkChoice<Choice>(subject: string, value: Choice, choices: readonly Choice[]): void {
  if (!choices.includes(value)) throw invalidArgument(subject, choices.map(describe).join(" or "), value);
}

/**
 * Throws unless `options` is a plain object of known names. A misspelt option that was ignored would give a wrong
 * result.
 */
export function checkOptions(operation: string, options: object, names: readonly string[]): void {
  if (!isPlainObject(options)) {
    throw invalidArgument(`${operation}: the options`, `an object such as { ${names[0]} }`, options);
  }
  for (const name in options) {
    if (options[name as keyof object] !== undefined && !names.includes(name)) {
      throw new OssicleError("INVALID_ARGUMENT", `${operation} has no option "${name}". It has ${names.join(", ")}.`);
    }
  }
}

/** For a method whose PyTorch namesake takes more arguments, which JavaScript would drop unseen. */
export function checkNoMore(operation: string, extra: readonly unknown[], instead: string): void {
  if (extra.length === 0) return;
  throw new OssicleError(
    "INVALID_ARGUMENT",
    `${operation} takes no further argument ${describe(extra[0])}. ${instead}.`,
  );
}
