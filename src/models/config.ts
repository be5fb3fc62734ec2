import * as v from "valibot";
import { findJson, firstFound, type Repository } from "../checkpoint/repository.js";
import { describe, OssicleError } from "../core/errors.js";
import { MAX_RATE, MIN_RATE } from "../media/track.js";

export const Size = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(2 ** 22));
export const LayerCount = v.pipe(Size, v.maxValue(1000));
export const SampleRate = v.pipe(Size, v.minValue(MIN_RATE), v.maxValue(MAX_RATE));

/** Keys that change a network, with the values that are implemented. A dot leads into a nested object. */
export type Implemented = Readonly<Record<string, readonly unknown[]>>;

/** Reads config.json, and throws an error that names any setting that is not implemented. */
export async function readConfigAs<Schema extends v.GenericSchema<Record<string, unknown>, unknown>>(
  repository: Repository,
  schema: Schema,
  implemented: Implemented,
): Promise<v.InferOutput<Schema>> {
  const refuseOthers = (config: Record<string, unknown>): Record<string, unknown> => {
    for (const [key, values] of Object.entries(implemented)) {
      const found = key.split(".").reduce((within: unknown, name) => Object(within)[name], config);
      if (values.includes(found)) continue;
      const choices = values.filter((value) => value !== undefined).map(describe);
      throw unsupported(
        repository,
        `its ${key} is ${describe(found)}, and only ${choices.join(" or ")} is implemented`,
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

/** Since version 5, transformers may save these settings inside the processor's file. */
export async function readFeatureExtractor<Schema extends v.GenericSchema>(
  repository: Repository,
  schema: Schema,
): Promise<v.InferOutput<Schema> | undefined> {
  const [own, shared] = ["preprocessor_config.json", "processor_config.json"];
  const Processor = v.object({ feature_extractor: v.optional(schema) });
  const readers = [
    () => findJson(repository, own, schema),
    async () => (await findJson(repository, shared, Processor))?.feature_extractor,
  ];
  // A mirror may never confirm that a file is absent, and each start would then ask it again.
  if (!(await repository.isCached(own)) && (await repository.isCached(shared))) readers.reverse();
  return firstFound(...readers);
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
