/** The RPC protocol between the caller's thread and the engine worker. Only plain data crosses. */

import { type BirpcReturn, createBirpc } from "birpc";
import type { Precision } from "../core/dtype.js";
import { messageOf, OssicleError } from "../core/errors.js";
import type { ProfileRow } from "../core/profile.js";
import type { Device, MemoryUse } from "../core/storage.js";
import type { VocabularyOptions } from "../ctc/vocabulary.js";
import type { SourceInfo } from "../media/sources/byte-source.js";
import type { ModelKind } from "../models/architectures.js";
import type { SpeechModel } from "../models/capabilities.js";

/** Sent with each long-running call. Its events and its cancellation refer to `id`. */
export interface JobInfo {
  readonly id: number;
  readonly threads: number;
}

export interface LoadSettings {
  readonly device: Device;
  readonly precision: Precision;
}

/** A model's name, and how to load it. */
export interface NamedModel extends LoadSettings {
  readonly name: string;
}

/** A name, which the engine loads through its cache, or the key of a model that `load` gave. */
export type ModelKey = NamedModel | number;

/** What a model can be asked for. */
export interface ModelTraits extends Pick<SpeechModel, "languages" | "canTranslate"> {
  /** The names of its options. */
  readonly options: readonly string[];
  /** Whether it knows several languages, and tells them apart. */
  readonly isMultilingual: boolean;
}

export interface ModelInfo {
  /** The id of the call that loaded it. */
  readonly key: number;
  readonly kind: ModelKind;
  readonly sampleRate: number;
  readonly frameSeconds: number;
  readonly traits: ModelTraits;
  /** Only a CTC model has one. */
  readonly vocabulary?: VocabularyOptions & { readonly tokens: readonly string[] };
}

export interface AudioInput {
  readonly info: SourceInfo;
  readonly channel?: number;
}

/** The engine's own calls. The tasks add theirs. */
export interface EngineCalls {
  load(jobInfo: JobInfo, model: NamedModel): Promise<ModelInfo>;
  unload(key: number): void;
  cancel(id: number): void;
  memory(): MemoryUse;
  startProfile(): void;
  endProfile(): ProfileRow[];
}

export interface CallerCalls {
  read(id: number, start: number, end: number): Promise<Uint8Array>;
  notify(id: number, callback: string, event: unknown): void;
}

export interface Port {
  post(message: unknown): void;
  on(receive: (message: unknown) => void): void;
}

/** birpc puts a thrown value under `e`. */
interface Message {
  e?: unknown;
}

export function connect<Remote extends object, Local extends object>(
  local: Local,
  port: Port,
): BirpcReturn<Remote, Local> {
  return createBirpc<Remote, Local>(local, { ...port, timeout: -1, serialize, deserialize });
}

/** Cloning an error would lose its class and its code. */
function serialize(message: Message): Message {
  const { e: error } = message;
  if (error === undefined) return message;
  if (error instanceof OssicleError) return { ...message, e: { ...error, message: error.message } };
  const text = `An unexpected error occurred (${messageOf(error)}). Please report it as a bug.`;
  return { ...message, e: { code: "INTERNAL", message: text, stack: (error as Error).stack } };
}

function deserialize(message: Message): Message {
  if (message.e === undefined) return message;
  const { code, message: text, stack, ...fields } = message.e as OssicleError;
  return { ...message, e: Object.assign(new OssicleError(code, text, stack ? { cause: stack } : undefined), fields) };
}

export interface EngineThread {
  readonly port: Port;
  /** Whether the thread keeps the process alive. */
  setBusy(busy: boolean): void;
}
