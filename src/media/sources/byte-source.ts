import { invalidArgument, messageOf, OssicleError } from "../../core/errors.js";
import type { Track } from "../track.js";

/** Plain data, so it can be posted to the engine's worker. `name` is for messages. */
export type SourceInfo =
  | { readonly kind: "file"; readonly name: string; readonly size: number; readonly path?: string }
  | { readonly kind: "stream"; readonly name: string }
  | { readonly kind: "samples"; readonly name: string; readonly size: number; readonly sampleRate: number }
  | DecodedInfo;

/** A track that is being decoded elsewhere. Each read gives its next block: the float32 channels, end to end. */
export interface DecodedInfo extends Pick<Track, "name" | "sampleRate" | "channels" | "duration"> {
  readonly kind: "decoded";
}

/** Every kind of audio source in one form, which is read a piece at a time: an encoded file, or raw float32 samples. */
export interface ByteSource {
  readonly info: SourceInfo;
  /**
   * A new array of the bytes asked for, as far as there are any. A stream ignores the range and gives its next piece.
   */
  read(start: number, end: number): Promise<Uint8Array>;
}

/** A source, as held by the owner that must close it. */
export type OpenByteSource = ByteSource & Disposable;

export function streamSource(name: string, stream: AsyncIterable<Uint8Array>): OpenByteSource {
  const pieces = piecesOf(stream);
  const advance = (): Promise<IteratorResult<unknown>> => wrapReadErrors(name, () => pieces.next());
  // A Node stream that fails before it is first read would end the process.
  let first: ReturnType<typeof advance> | undefined = advance();
  first.catch(() => {});

  async function read(): Promise<Uint8Array> {
    const next = first ?? advance();
    first = undefined;
    const { done, value } = await next;
    if (done) return new Uint8Array();
    if (!(value instanceof Uint8Array)) throw invalidArgument(`Each piece of ${name}`, "a Uint8Array", value);
    return value.length > 0 ? new Uint8Array(value) : read();
  }

  // Not awaited: a stalled stream would hold up the task that is trying to end.
  const close = (): void => void Promise.resolve(pieces.stop()).catch(() => {});
  return { info: { kind: "stream", name }, read, [Symbol.dispose]: close };
}

/** An iterator's `return` waits for the pending read, so streams are stopped with `cancel` or `destroy`. */
function piecesOf(stream: AsyncIterable<Uint8Array> & { destroy?(): void; method?: string }): {
  next(): Promise<IteratorResult<unknown>>;
  stop(): unknown;
} {
  if (stream instanceof ReadableStream) {
    const reader = stream.getReader();
    return { next: () => reader.read() as Promise<IteratorResult<unknown>>, stop: () => reader.cancel() };
  }
  const iterator = stream[Symbol.asyncIterator]();
  // An HTTP request is drained and not destroyed, as Node does with an unread one, so that it can still be answered.
  async function discard(): Promise<void> {
    while (!(await iterator.next()).done);
  }
  const close = (): unknown => (stream.destroy ? stream.destroy() : iterator.return?.());
  return { next: () => iterator.next(), stop: stream.method ? discard : close };
}

/** Reads from a caller's Blob or stream, and wraps whatever that throws as FILE_ACCESS. */
export async function wrapReadErrors<Result>(name: string, read: () => Promise<Result>): Promise<Result> {
  try {
    return await read();
  } catch (cause) {
    throw new OssicleError("FILE_ACCESS", `Cannot read ${name}: ${messageOf(cause)}.`, { cause });
  }
}
