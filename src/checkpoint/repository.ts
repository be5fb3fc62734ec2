import * as v from "valibot";
import { messageOf, OssicleError } from "../core/errors.js";

export interface StoredFile {
  /** Where it is, for messages. */
  readonly name: string;
  readonly size: number;
  /** What to do if it is damaged. */
  readonly remedy: string;
  /** Fills `target` with the bytes from `position` on. */
  read(target: Uint8Array, position: number): Promise<void>;
  /** Told that the file is damaged, so that a cache which its user cannot reach drops it. */
  forget?(): void;
}

/** The files of one model, in a folder or on a hub. */
export interface Repository {
  readonly name: string;
  /** `undefined` if the model has no such file. */
  find(fileName: string): Promise<StoredFile | undefined>;
  /** The error for a file that the model cannot do without. */
  lacks(fileName: string): OssicleError;
}

/** The limit of the safetensors format on its header, and ample for any config or vocabulary. */
const MOST_JSON_BYTES = 100_000_000;

export function damaged(file: StoredFile, problem: string): OssicleError {
  file.forget?.();
  return new OssicleError("BAD_CHECKPOINT", `${file.name} is damaged: ${problem}. ${file.remedy}.`);
}

/** The first eight bytes of a file of weights. */
export async function readStart(file: StoredFile): Promise<Uint8Array> {
  const start = new Uint8Array(8);
  if (file.size < start.length) throw damaged(file, `it has only ${file.size} bytes`);
  await file.read(start, 0);
  if (new TextDecoder().decode(start) !== "version ") return start;
  throw damaged(file, "it is a Git LFS pointer, not the weights that `git lfs pull` would fetch");
}

/** Parses and checks the JSON in a file, or in part of one. */
export async function readJson<Schema extends v.GenericSchema>(
  file: StoredFile,
  schema: Schema,
  position = 0,
  byteLength = file.size,
): Promise<v.InferOutput<Schema>> {
  if (byteLength > MOST_JSON_BYTES)
    throw damaged(file, `${byteLength} bytes of JSON exceed the limit of ${MOST_JSON_BYTES}`);
  const bytes = new Uint8Array(byteLength);
  await file.read(bytes, position);
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw damaged(file, `its JSON does not parse (${messageOf(error).replaceAll(/\p{C}+/gu, " ")})`);
  }
  const result = v.safeParse(schema, json, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const place = v.getDotPath(issue) ?? "its top level";
  throw new OssicleError("BAD_CHECKPOINT", `${file.name} has a wrong value at ${place}. ${issue.message}.`);
}

/** `readJson` for a file that the model may not have. */
export async function findJson<Schema extends v.GenericSchema>(
  repository: Repository,
  fileName: string,
  schema: Schema,
): Promise<v.InferOutput<Schema> | undefined> {
  const file = await repository.find(fileName);
  return file && readJson(file, schema);
}
