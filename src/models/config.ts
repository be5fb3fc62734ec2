import * as v from "valibot";
import { findJson, type Repository } from "../checkpoint/repository.js";
import { describe, OssicleError } from "../core/errors.js";

export const Size = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(2 ** 22));
export const LayerCount = v.pipe(Size, v.maxValue(1000));

/** Keys that change a network, with the values that are implemented. */
export type Implemented = Readonly<Record<string, readonly unknown[]>>;

/** Reads config.json, and throws an error that names any setting that is not implemented. */
export async function readConfigAs<Schema extends v.GenericSchema<Record<string, unknown>, unknown>>(
  repository: Repository,
  schema: Schema,
  implemented: Implemented,
): Promise<v.InferOutput<Schema>> {
  const refuseOthers = (config: Record<string, unknown>): Record<string, unknown> => {
    for (const [key, values] of Object.entries(implemented)) {
      if (values.includes(config[key])) continue;
      const choices = values.filter((value) => value !== undefined).map(describe);
      throw unsupported(
        repository,
        `its ${key} is ${describe(config[key])}, and only ${choices.join(" or ")} is implemented`,
      );
    }
    return config;
  };
  return requireJson(
    repository,
    "config.json",
    v.pipe(v.record(v.string(), v.unknown()), v.transform(refuseOthers), schema),
  );
}

export async function requireJson<Schema extends v.GenericSchema>(
  repository: Repository,
  fileName: string,
  schema: Schema,
): Promise<v.InferOutput<Schema>> {
  const content = await findJson(repository, fileName, schema);
  if (content === undefined) throw repository.missingFileError(fileName);
  return content;
}

export function unsupported(repository: Repository, reason: string): OssicleError {
  return new OssicleError("UNSUPPORTED_MODEL", `Cannot run ${repository.name}: ${reason}.`);
}
