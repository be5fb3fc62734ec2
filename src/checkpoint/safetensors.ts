/** The format is a 64-bit length, a JSON header of that length, and then the tensors' bytes. */
import * as v from "valibot";
import { DTYPES, type DType } from "../core/dtype.js";
import { formatShape, product, type Shape } from "../core/shape.js";
import { damaged, readJson, type StoredFile } from "./repository.js";

export interface StoredTensor {
  readonly file: StoredFile;
  readonly position: number;
  readonly shape: Shape;
  /** As the format names it, such as "F16". */
  readonly typeName: string;
  /** `undefined` for a type that Ossicle lacks. */
  readonly dtype: DType | undefined;
}

const LENGTH_BYTES = 8;

const DTYPE_NAMES = new Map<string, DType>([
  ["F32", "float32"],
  ["F64", "float64"],
  ["F16", "float16"],
  ["BF16", "bfloat16"],
  ["I32", "int32"],
  ["U8", "uint8"],
  ["BOOL", "bool"],
]);

const Count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const Entry = v.object({ dtype: v.string(), shape: v.array(Count), data_offsets: v.tuple([Count, Count]) });
const Header = v.objectWithRest({ __metadata__: v.optional(v.unknown()) }, Entry);

/** Where each tensor of a file lies. Nothing but the header is read. */
export async function indexSafetensors(file: StoredFile): Promise<Map<string, StoredTensor>> {
  if (file.size < LENGTH_BYTES) throw damaged(file, `it has only ${file.size} bytes`);
  const prefix = new Uint8Array(LENGTH_BYTES);
  await file.read(prefix, 0);
  if (new TextDecoder().decode(prefix) === "version ") {
    throw damaged(file, "it is a Git LFS pointer, not the weights that `git lfs pull` would fetch");
  }
  const headerBytes = Number(new DataView(prefix.buffer).getBigUint64(0, true));
  const dataStart = LENGTH_BYTES + headerBytes;
  if (dataStart > file.size) throw damaged(file, "it is cut short, or not in the safetensors format");

  const { __metadata__, ...entries } = await readJson(file, Header, LENGTH_BYTES, headerBytes);
  const tensors = new Map<string, StoredTensor>();
  for (const [name, { dtype: typeName, shape, data_offsets }] of Object.entries(entries)) {
    const [start, end] = data_offsets;
    const dtype = DTYPE_NAMES.get(typeName);
    if (dataStart + end > file.size)
      throw damaged(file, `it is cut short at ${file.size} bytes, before the end of ${name}`);
    if (dtype && end - start !== product(shape) * DTYPES[dtype].bytes) {
      throw damaged(file, `${name} has ${end - start} bytes, which is not ${typeName} of shape ${formatShape(shape)}`);
    }
    tensors.set(name, { file, position: dataStart + start, shape, typeName, dtype });
  }
  return tensors;
}
