/** The format is a 64-bit length, a JSON header of that length, and then the tensors' bytes. */
import * as v from "valibot";
import { DTYPES, type DType } from "../core/dtype.js";
import { invalidArgument } from "../core/errors.js";
import { formatShape, product, roundUp, type Shape } from "../core/shape.js";
import { byteLengthOf, type Spec } from "../core/storage.js";
import { damagedFileError, readJson, readStart, type StoredFile } from "./repository.js";

export interface StoredTensor {
  readonly file: StoredFile;
  readonly position: number;
  readonly shape: Shape;
  /** In elements. Absent if it is row-major. */
  readonly strides?: readonly number[];
  /** As the format names it, such as "F16". */
  readonly typeName: string;
  /** `undefined` for a type that Ossicle lacks. */
  readonly dtype: DType | undefined;
}

/** The span of a strided tensor in its storage, in elements. */
export function storedLength(shape: Shape, strides: readonly number[]): number {
  return product(shape) && shape.reduce((length, size, axis) => length + (size - 1) * strides[axis], 1);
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

export const Count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const Entry = v.object({ dtype: v.string(), shape: v.array(Count), data_offsets: v.tuple([Count, Count]) });
const Header = v.objectWithRest({ __metadata__: v.optional(v.unknown()) }, Entry);

/** Where each tensor of a file lies. Nothing but the header is read. */
export async function indexSafetensors(
  file: StoredFile,
): Promise<{ tensors: Map<string, StoredTensor>; metadata: unknown }> {
  const prefix = await readStart(file);
  const headerBytes = Number(new DataView(prefix.buffer).getBigUint64(0, true));
  const dataStart = LENGTH_BYTES + headerBytes;
  if (dataStart > file.size) throw damagedFileError(file, "it is cut short, or not in the safetensors format");

  const { __metadata__, ...entries } = await readJson(file, Header, LENGTH_BYTES, headerBytes);
  const tensors = new Map<string, StoredTensor>();
  for (const [name, { dtype: typeName, shape, data_offsets }] of Object.entries(entries)) {
    const [start, end] = data_offsets;
    const dtype = DTYPE_NAMES.get(typeName);
    if (dataStart + end > file.size)
      throw damagedFileError(file, `it is cut short at ${file.size} bytes, before the end of ${name}`);
    const bytes = dtype ? DTYPES[dtype].bytes : typeName === "I64" && 8;
    if (bytes && end - start !== product(shape) * bytes) {
      throw damagedFileError(
        file,
        `${name} has ${end - start} bytes, which is not ${typeName} of shape ${formatShape(shape)}`,
      );
    }
    tensors.set(name, { file, position: dataStart + start, shape, typeName, dtype });
  }
  return { tensors, metadata: __metadata__ };
}

/** The header, and the order in which to write the tensors: widest dtype first, so that each is aligned. */
export function encodeHeader(
  tensors: Readonly<Record<string, Spec>>,
  metadata: Readonly<Record<string, string>>,
): { header: Uint8Array; order: string[] } {
  if (!v.is(v.record(v.string(), v.string()), metadata)) throw invalidArgument("The metadata", "strings", metadata);
  if ("__metadata__" in tensors) throw invalidArgument("A tensor's name", "not the format's own", "__metadata__");
  const typeNames = new Map([...DTYPE_NAMES].map(([typeName, dtype]) => [dtype, typeName]));
  const widestFirst = Object.entries(tensors).sort(([, a], [, b]) => DTYPES[b.dtype].bytes - DTYPES[a.dtype].bytes);
  let end = 0;
  const entries = widestFirst.map(([name, spec]) => {
    const start = end;
    end += byteLengthOf(spec);
    return [name, { dtype: typeNames.get(spec.dtype), shape: spec.shape, data_offsets: [start, end] }];
  });
  // transformers refuses a file whose metadata does not name a framework.
  const json = JSON.stringify({ __metadata__: { format: "pt", ...metadata }, ...Object.fromEntries(entries) });
  const text = new TextEncoder().encode(json);
  const header = new Uint8Array(LENGTH_BYTES + roundUp(text.length, 8)).fill(" ".charCodeAt(0));
  new DataView(header.buffer).setBigUint64(0, BigInt(header.length - LENGTH_BYTES), true);
  header.set(text, LENGTH_BYTES);
  return { header, order: widestFirst.map(([name]) => name) };
}
