/** Checks of the arguments that callers give. */
import { describe, invalidArgument, OssicleError } from "./errors.js";

/** Throws unless `value` is a whole number from `min` to `max`. */
export function checkInteger(subject: string, value: number, min: number, max = Infinity): void {
  if (Number.isInteger(value) && value >= min && value <= max) return;
  const bounds = max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`;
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

/** Whether `value` is an object literal, as opposed to an array or an instance of a class. */
export function isPlainObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}
