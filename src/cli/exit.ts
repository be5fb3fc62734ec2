import type { Command } from "commander";
import { OssicleError } from "../core/errors.js";

export const EXIT = { success: 0, failure: 1, usage: 2, interrupted: 130 } as const;

/** Rethrows. Some options can be checked only once the model is known. */
export function asUsageError(command: Command, error: unknown): never {
  if (error instanceof OssicleError && error.code === "INVALID_ARGUMENT" && !error.conflict)
    command.error(`error: ${error.message}`);
  throw error;
}
