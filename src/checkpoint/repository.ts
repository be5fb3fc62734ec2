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
  /** Called when the file proves damaged, so that a cache which the user cannot clear drops it. */
  evict?(): void;
}

/** The files of one model, in a folder or on a hub. */
export interface Repository {
  readonly name: string;
  /** A canonical id: equal for all names of one folder or one commit. */
  identify(): Promise<string>;
  /** `undefined` if the model has no such file. It throws `Unreachable` if that cannot be known. */
  find(fileName: string): Promise<StoredFile | undefined>;
  /** As `find`, but it downloads only what is read. */
  preview(fileName: string): Promise<StoredFile | undefined>;
  /** Whether `find` would give a file without a download. */
  isCached(fileName: string): Promise<boolean>;
  /** Whether any file that was looked up has since been modified, added or removed. */
  hasChanged(): Promise<boolean>;
  /** The error for a required file that is missing. */
  missingFileError(fileName: string): OssicleError;
}

/** The hub cannot be reached, or offline mode is on. */
export class Unreachable extends OssicleError {}

/** The first attempt that finds something. An `Unreachable` is thrown only if no later attempt finds a cached file. */
export async function firstFound<Found>(...attempts: (() => Promise<Found | undefined>)[]): Promise<Found | undefined> {
  let unreachable: Unreachable | undefined;
  for (const attempt of attempts) {
    try {
      const found = await attempt();
      if (found !== undefined) return found;
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      unreachable ??= error;
    }
  }
  if (unreachable) throw unreachable;
  return undefined;
}

/** The limit of the safetensors format on its header, and ample for any config or vocabulary. */
const MAX_TEXT_BYTES = 100_000_000;

export function damagedFileError(file: StoredFile, problem: string): OssicleError {
  file.evict?.();
  return new OssicleError("BAD_CHECKPOINT", `${file.name} is damaged: ${problem}. ${file.remedy}.`);
}

/** The first eight bytes of a file of weights. */
export async function readStart(file: StoredFile): Promise<Uint8Array> {
  const start = new Uint8Array(8);
  if (file.size < start.length) throw damagedFileError(file, `it has only ${file.size} bytes`);
  await file.read(start, 0);
  if (new TextDecoder().decode(start) !== "version ") return start;
  throw damagedFileError(file, "it is a Git LFS pointer, not the weights that `git lfs pull` would fetch");
}

export async function readText(file: StoredFile, position = 0, byteLength = file.size): Promise<string> {
  if (byteLength > MAX_TEXT_BYTES)
    throw damagedFileError(file, `${byteLength} bytes of text exceed the limit of ${MAX_TEXT_BYTES}`);
  const bytes = new Uint8Array(byteLength);
  await file.read(bytes, position);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw damagedFileError(file, "its text is not UTF-8");
  }
}

/** Parses and checks the JSON in a file, or in part of one. */
export async function readJson<Schema extends v.GenericSchema>(
  file: StoredFile,
  schema: Schema,
  position = 0,
  byteLength = file.size,
): Promise<v.InferOutput<Schema>> {
  const text = await readText(file, position, byteLength);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw damagedFileError(file, `its JSON does not parse (${messageOf(error).replaceAll(/\p{C}+/gu, " ")})`);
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
