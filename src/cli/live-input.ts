/** Where `listen` gets its samples. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { messageOf, OssicleError } from "../core/errors.js";
import { untilCancelled } from "../core/task-context.js";
import { isEncodedAudio, SNIFF_BYTES } from "../media/containers/sniff.js";
import { phaseSafeDownmixer } from "../media/downmix.js";
import { openTrack } from "../media/open-track.js";
import { PcmDecoder, type PcmEncoding } from "../media/pcm.js";
import { ByteReader } from "../media/sources/byte-reader.js";
import { streamSource } from "../media/sources/byte-source.js";
import { audioError, blocksOf } from "../media/track.js";

export interface LiveInput extends Disposable {
  readonly sampleRate: number;
  /** Mono samples. A microphone opens only when they are asked for. */
  samples(): AsyncIterable<Float32Array>;
}

const DEFAULT_RATE = 16_000;
const PIECE_BYTES = 1024;
/** ffmpeg's input format for each platform, and its input for a device. */
const MICROPHONES: Partial<Record<NodeJS.Platform, (device: string | undefined) => [string, string | undefined]>> = {
  darwin: (device = "default") => ["avfoundation", `:${device}`],
  win32: (device) => ["dshow", device && `audio=${device}`],
};
/** ffmpeg's status after a signal, as when Ctrl-C reaches it first. */
const INTERRUPTED = 255;

/** Encoded audio, such as the WAV that `arecord` writes by default, has its own rate and encoding. */
export async function openStandardInput(
  sampleRate = DEFAULT_RATE,
  encoding: PcmEncoding = "s16le",
  signal?: AbortSignal,
): Promise<LiveInput> {
  const source = streamSource("standard input", process.stdin);
  const [reader, close] = [new ByteReader(source), source[Symbol.dispose]];
  try {
    const start = await untilCancelled(reader.peek(SNIFF_BYTES), signal);
    if (start.length === 0) throw audioError("standard input", "it is empty. For the microphone, pass --microphone");
    if (!isEncodedAudio(start))
      return { sampleRate, samples: () => decoded(reader.pieces(PIECE_BYTES), encoding), [Symbol.dispose]: close };
    const track = await untilCancelled(
      openTrack({ info: source.info, read: () => reader.take(PIECE_BYTES).then((bytes) => bytes.slice()) }),
      signal,
    );
    return {
      sampleRate: track.sampleRate,
      async *samples() {
        const mix = phaseSafeDownmixer();
        for await (const channels of blocksOf(track)) yield mix(channels);
      },
      [Symbol.dispose]() {
        track[Symbol.dispose]();
        close();
      },
    };
  } catch (error) {
    close();
    throw error;
  }
}

export function openMicrophone(device: string | undefined): LiveInput {
  const [format, input] = MICROPHONES[process.platform]?.(device) ?? ["alsa", device ?? "default"];
  if (!input) {
    const list = "ffmpeg -list_devices true -f dshow -i dummy";
    throw new OssicleError("INVALID_ARGUMENT", `On Windows, give --microphone one of the names from: ${list}`);
  }
  const stop = new AbortController();
  async function* samples(): AsyncGenerator<Float32Array> {
    const output = `-ac 1 -ar ${DEFAULT_RATE} -flush_packets 1 -f f32le -`.split(" ");
    const child = spawn("ffmpeg", ["-nostdin", "-v", "error", "-f", format, "-i", input as string, ...output], {
      stdio: ["ignore", "pipe", "pipe"],
      signal: stop.signal,
      killSignal: "SIGKILL",
      windowsHide: true,
    });
    const problem = Promise.all([once(child, "close"), text(child.stderr)]).then(
      ([[status], log]) => status !== 0 && status !== INTERRUPTED && `ffmpeg says "${log.trim().split("\n").at(-1)}"`,
      (error) => `it needs ffmpeg, which does not start (${messageOf(error)})`,
    );
    yield* decoded(child.stdout, "f32le");
    if (await problem) throw audioError("the microphone", (await problem) as string);
  }
  return { sampleRate: DEFAULT_RATE, samples, [Symbol.dispose]: () => stop.abort() };
}

async function* decoded(pieces: AsyncIterable<Uint8Array>, encoding: PcmEncoding): AsyncGenerator<Float32Array> {
  const decoder = new PcmDecoder(encoding);
  for await (const piece of pieces) yield decoder.push(piece);
}
