import { invalidArgument, messageOf, OssicleError } from "../core/errors.js";

/** Plain data, so it can cross to the engine. `name` is for messages. */
export type FeedInfo =
  | { readonly kind: "file"; readonly name: string; readonly size: number }
  | { readonly kind: "stream"; readonly name: string }
  | { readonly kind: "samples"; readonly name: string; readonly size: number; readonly sampleRate: number };

/** Every kind of audio source in one form, which is read a piece at a time: an encoded file, or raw float32 samples. */
export interface Feed {
  readonly info: FeedInfo;
  /** A new array of the bytes asked for, as far as there are any. A stream ignores the range and gives its next piece. */
  read(start: number, end: number): Promise<Uint8Array>;
}

/** A feed on the side that must close it. */
export type OpenFeed = Feed & Disposable;

export function streamFeed(name: string, stream: AsyncIterable<Uint8Array>): OpenFeed {
  const pieces = stream[Symbol.asyncIterator]();

  async function read(): Promise<Uint8Array> {
    const { done, value } = await reading(name, () => pieces.next());
    if (done) return new Uint8Array();
    if (!(value instanceof Uint8Array)) throw invalidArgument(`Each piece of ${name}`, "a Uint8Array", value);
    return value.length > 0 ? new Uint8Array(value) : read();
  }

  // Not awaited: a stalled stream would hold up the task that is trying to end.
  const close = (): void => void Promise.resolve(pieces.return?.()).catch(() => {});
  return { info: { kind: "stream", name }, read, [Symbol.dispose]: close };
}

/** Runs a read from something of the caller's, whose errors could be anything. */
export async function reading<Result>(name: string, read: () => Promise<Result>): Promise<Result> {
  try {
    return await read();
  } catch (cause) {
    throw new OssicleError("FILE_ACCESS", `Cannot read ${name}: ${messageOf(cause)}.`, { cause });
  }
}
