import { invalidArgument, messageOf, OssicleError } from "../core/errors.js";

export const MIN_RATE = 1000;
export const MAX_RATE = 768_000;

/** A recording as it is stored, before mixing and resampling. */
export interface Track extends Disposable {
  readonly name: string;
  readonly sampleRate: number;
  readonly channels: number;
  /** In seconds, as the file states it or as its size suggests. A stream may not tell. */
  readonly duration: number | undefined;
  /** Planar samples, a block at a time. It can be iterated once. */
  readonly blocks: AsyncIterable<Float32Array[]>;
}

/** What a decoder alone can tell of a track. */
export type DecodedAudio = Pick<Track, "sampleRate" | "channels" | "blocks">;

export function checkChannel({ name, channels }: Pick<Track, "name" | "channels">, channel: number | undefined): void {
  if (channel === undefined || (Number.isInteger(channel) && channel >= 0 && channel < channels)) return;
  const error = invalidArgument(`The channel of ${name}`, `a whole number from 0 to ${channels - 1}`, channel);
  throw Object.assign(error, { conflict: "recording" });
}

/** A track's blocks, with any failure as an `OssicleError`. */
export async function* blocksOf({ name, blocks }: Track): AsyncGenerator<Float32Array[]> {
  try {
    yield* blocks;
  } catch (error) {
    rethrowAsBadAudio(name, error);
  }
}

export function audioError(name: string, problem: string): OssicleError {
  return new OssicleError("BAD_AUDIO", `Cannot read ${name}: ${problem}.`);
}

/** Audio that is not damaged, as far as is known, but of a kind that Ossicle does not decode itself. */
export class UnsupportedAudio extends OssicleError {
  constructor(
    readonly fileName: string,
    readonly problem: string,
    /** `track` is an index among the file's audio tracks. */
    readonly known: { readonly duration?: number; readonly track?: number } = {},
  ) {
    super("BAD_AUDIO", `Cannot read ${fileName}: ${problem}. Convert it: ffmpeg -i INPUT audio.flac.`);
  }
}

/** `seconds` is the actual and the stated duration, where those are known. */
export function truncatedError(name: string, ...seconds: [] | [number, number]): OssicleError {
  const amounts = seconds.map((each) => `${Number(each.toFixed(3))} s`).join(" of ");
  return audioError(
    name,
    `it is cut short${amounts && `, with ${amounts}`}. To use what there is: ffmpeg -i INPUT part.flac`,
  );
}

export function concatenatedError(name: string, detail: string): OssicleError {
  return audioError(name, `it joins recordings ${detail}. Give them one by one`);
}

/** Wraps the errors that parsers and decoders throw at malformed bytes as BAD_AUDIO. */
export function rethrowAsBadAudio(name: string, error: unknown): never {
  throw error instanceof OssicleError ? error : audioError(name, `it is cut short or damaged (${messageOf(error)})`);
}
