/** Finds the files that hold a model's weights, and the tensors in them. */
import * as v from "valibot";
import { findJson, firstFound, type Repository, type StoredFile } from "./repository.js";
import { indexSafetensors, type StoredTensor } from "./safetensors.js";

export const WEIGHTS_FILE = "model.safetensors";

export type WeightIndex = Map<string, StoredTensor>;

export interface WeightFiles {
  readonly files: readonly StoredFile[];
  index(): Promise<WeightIndex>;
}

/** In order of preference. Each is one file, or shards that an index lists. */
const FORMATS = [
  { fileName: WEIGHTS_FILE, index: async (file: StoredFile) => (await indexSafetensors(file)).tensors },
  // Few models need the zip reader, so it is loaded when one does.
  {
    fileName: "pytorch_model.bin",
    index: async (file: StoredFile) => (await import("./pytorch.js")).indexPytorch(file),
  },
];

const ShardName = v.pipe(
  v.string(),
  v.regex(/^[^/\\:]+\.(safetensors|bin)$/, "Expected a file of weights in the same folder"),
);
const ShardIndex = v.object({ weight_map: v.record(v.string(), ShardName) });

export async function indexWeights(repository: Repository): Promise<WeightIndex> {
  return (await findWeightFiles(repository, "find")).index();
}

export async function findWeightFiles(repository: Repository, access: "find" | "preview"): Promise<WeightFiles> {
  async function shardsOf(fileName: string): Promise<StoredFile[] | undefined> {
    const shards = await findJson(repository, `${fileName}.index.json`, ShardIndex);
    if (!shards) return undefined;
    const files: StoredFile[] = [];
    for (const shardName of new Set(Object.values(shards.weight_map))) {
      const shard = await repository[access](shardName);
      if (!shard) throw repository.missingFileError(shardName);
      files.push(shard);
    }
    return files;
  }

  const attempts = FORMATS.map(({ fileName, index }) => async (): Promise<WeightFiles | undefined> => {
    const files = await firstFound(
      () => repository[access](fileName).then((whole) => whole && [whole]),
      () => shardsOf(fileName),
    );
    return (
      files && { files, index: async () => new Map((await Promise.all(files.map(index))).flatMap((part) => [...part])) }
    );
  });
  const found = await firstFound(...attempts);
  if (found) return found;
  throw repository.missingFileError(FORMATS.map(({ fileName }) => fileName).join(" or "));
}
