/** The files of `torch.save`: a zip with a pickle of the tensors' layouts, and an entry for each storage. */
import { unzipRaw, type ZipEntry } from "unzipit";
import * as v from "valibot";
import { DTYPES, type DType } from "../core/dtype.js";
import { messageOf, OssicleError } from "../core/errors.js";
import { unpickle } from "./pickle.js";
import { damagedFileError, readStart, type StoredFile } from "./repository.js";
import { Count, type StoredTensor, storedLength } from "./safetensors.js";

/** A thousand tensors take a tenth of a megabyte. */
const MAX_PICKLE_BYTES = 10_000_000;

const STORAGE_TYPES = new Map<string, DType | undefined>([
  ["torch.FloatStorage", "float32"],
  ["torch.DoubleStorage", "float64"],
  ["torch.HalfStorage", "float16"],
  ["torch.BFloat16Storage", "bfloat16"],
  ["torch.IntStorage", "int32"],
  ["torch.ByteStorage", "uint8"],
  ["torch.BoolStorage", "bool"],
  ["torch.LongStorage", undefined],
  ["torch.ShortStorage", undefined],
  ["torch.CharStorage", undefined],
]);

const Reference = v.tuple([v.literal("storage"), v.picklist([...STORAGE_TYPES.keys()]), v.string()]);
const Sizes = v.pipe(v.array(Count), v.maxLength(32));
/** The arguments of `_rebuild_tensor_v2`: storage, offset, shape and strides. */
const Layout = v.tuple([Reference, Count, Sizes, Sizes]);

const FUNCTIONS = new Map<string, (parameters: unknown[]) => unknown>([
  ["collections.OrderedDict", () => new Map()],
  ["torch._utils._rebuild_tensor_v2", (layout) => layout],
  ["torch._utils._rebuild_parameter", ([tensor]) => tensor],
]);

/** Where each tensor of a file lies. Nothing but the pickle is read, and nothing in it is run. */
export async function indexPytorch(file: StoredFile): Promise<Map<string, StoredTensor>> {
  if ((await readStart(file))[0] === 0x80) {
    const remedy = "Load it in transformers and save it again";
    throw new OssicleError(
      "BAD_CHECKPOINT",
      `${file.name} is in the format of PyTorch before 1.6, which is not read. ${remedy}.`,
    );
  }
  try {
    const entries = await entriesOf(file);
    const pickle = entries.get("data.pkl");
    if (!pickle || pickle.size > MAX_PICKLE_BYTES)
      throw new Error(`it has no data.pkl of up to ${MAX_PICKLE_BYTES} bytes`);
    const state = unpickle(new Uint8Array(await pickle.arrayBuffer()), (name) => resolve(file, name));
    if (!(state instanceof Map)) throw new Error("it holds no dict of tensors");
    return new Map(
      [...state].flatMap(([name, layout]) =>
        typeof name === "string" && v.is(Layout, layout) ? [[name, locate(file, name, layout, entries)]] : [],
      ),
    );
  } catch (error) {
    throw error instanceof OssicleError ? error : damagedFileError(file, messageOf(error));
  }
}

/** Keyed by path within the archive's single top-level folder. PyTorch never compresses entries. */
async function entriesOf(file: StoredFile): Promise<Map<string, ZipEntry>> {
  const { entries } = await unzipRaw({
    getLength: async () => file.size,
    async read(offset, size) {
      if (offset + size > file.size) throw damagedFileError(file, "it is cut short");
      const bytes = new Uint8Array(size);
      await file.read(bytes, offset);
      return bytes;
    },
    // unzipit does not expose an entry's data offset, so the "blob" that it asks for here holds that offset as text.
    sliceAsBlob: async (offset) => new Blob([String(offset)]),
  }).catch(() => {
    throw damagedFileError(file, "it is cut short, or not a zip of PyTorch");
  });
  if (entries.some(({ compressionMethod }) => compressionMethod !== 0))
    throw new Error("it was compressed after PyTorch saved it");
  return new Map(entries.map((entry) => [entry.name.slice(entry.name.indexOf("/") + 1), entry]));
}

function resolve(file: StoredFile, name: string): unknown {
  const known = STORAGE_TYPES.has(name) ? name : FUNCTIONS.get(name);
  if (known) return known;
  const problem = `asks to import ${JSON.stringify(name.slice(0, 100))}, but only tensors are read from a pickle, and no code is run`;
  throw new OssicleError(
    "BAD_CHECKPOINT",
    `${file.name} ${problem}. Use a copy of the model in the safetensors format.`,
  );
}

function locate(
  file: StoredFile,
  name: string,
  layout: v.InferOutput<typeof Layout>,
  entries: ReadonlyMap<string, ZipEntry>,
): StoredTensor {
  const [[, typeName, key], offset, shape, strides] = layout;
  const [entry, dtype] = [entries.get(`data/${key}`), STORAGE_TYPES.get(typeName)];
  const bytes = dtype ? DTYPES[dtype].bytes : 1;
  if (!entry || strides.length !== shape.length || (offset + storedLength(shape, strides)) * bytes > entry.size) {
    throw new Error(`${name} lies outside its storage`);
  }

  async function read(target: Uint8Array, position: number): Promise<void> {
    try {
      const start = Number(await (await (entry as ZipEntry).blob()).text());
      await file.read(target, start + position);
    } catch (error) {
      throw error instanceof OssicleError
        ? error
        : damagedFileError(file, `${name} cannot be read (${messageOf(error)})`);
    }
  }
  return { file: { ...file, size: entry.size, read }, position: offset * bytes, shape, strides, typeName, dtype };
}
