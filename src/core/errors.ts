// Every module that disposes of something imports this one, so the symbol is there first however they are bundled.
import "./dispose-symbol.js";

/** What went wrong, for programs to act on. `docs/errors.md` explains each code. */
export type ErrorCode =
  | "INVALID_ARGUMENT"
  | "SHAPE_MISMATCH"
  | "DTYPE_MISMATCH"
  | "DEVICE_MISMATCH"
  | "DISPOSED"
  | "OUT_OF_MEMORY"
  | "NO_GRADIENT"
  | "SINGULAR_MATRIX"
  | "GPU_UNAVAILABLE"
  | "FILE_NOT_FOUND"
  | "FILE_EXISTS"
  | "FILE_ACCESS"
  | "BAD_AUDIO"
  | "BAD_TEXT"
  | "BAD_DATASET"
  | "BAD_LANGUAGE_MODEL"
  | "BAD_CHECKPOINT"
  | "DIVERGED"
  | "MODEL_NOT_FOUND"
  | "MODEL_ACCESS"
  | "UNSUPPORTED_MODEL"
  | "NETWORK"
  | "CANCELLED"
  | "INTERNAL";

/**
 * The one error type. Its message says what was expected, what came and what to do.
 *
 * @example
 * await readAudio("absent.wav").catch((error) => error.code); // "FILE_NOT_FOUND"
 */
export class OssicleError extends Error {
  override readonly name = "OssicleError";
  /** What an `INVALID_ARGUMENT` conflicts with, if the arguments are not wrong in themselves. @internal */
  declare conflict?: "recording" | "environment";

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The message of anything thrown. `fetch` hides the useful one in its cause. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return (error instanceof TypeError && error.cause instanceof Error && error.cause.message) || error.message;
}

/** A short rendering of any value for an error message. */
export function describe(value: unknown): string {
  if (typeof value === "string") return value.length > 200 ? "a long string" : JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (Array.isArray(value)) return value.length > 8 ? "a long array" : `[${value.map(describe).join(", ")}]`;
  if (typeof value !== "object" || value === null) return String(value);
  const kind = value.constructor?.name ?? "Object";
  return kind === "Object" ? `{ ${Object.keys(value).slice(0, 8).join(", ")} }` : `an instance of ${kind}`;
}

/** The error for an argument that is not what `subject` needs. */
export function invalidArgument(subject: string, expected: string, actual: unknown): OssicleError {
  return new OssicleError("INVALID_ARGUMENT", `${subject} must be ${expected}, but got ${describe(actual)}.`);
}

export function indexOutside(operation: string, index: number, length: number): OssicleError {
  return new OssicleError("INVALID_ARGUMENT", `${operation}: index ${index} is outside an axis of length ${length}.`);
}

/** "1 clip", "2 clips". */
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** The first few, and how many more there are. */
export function someOf(names: readonly string[], max: number): string {
  return names.slice(0, max).join(", ") + (names.length > max ? ` and ${names.length - max} more` : "");
}

export function datasetError(file: string, problem: string): OssicleError {
  return new OssicleError("BAD_DATASET", `${file}: ${problem}.`);
}

export function networkError(model: string, problem: string): OssicleError {
  return new OssicleError("NETWORK", `Cannot download ${model}: ${problem}.`);
}
