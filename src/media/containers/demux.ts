/** FLAC, WebM and MP4: a library splits the file into packets, and a decoder turns those into samples. */
import * as bunny from "mediabunny";
import { decodeWithHost } from "#host/media/decoders/host-decoder";
import { CAN_TRANSCODE } from "#host/media/decoders/transcode";
import { type Codec, DECODERS } from "../decoders/codecs.js";
import { decodePackets, silence } from "../decoders/packets.js";
import { ascii, type ByteReader } from "../sources/byte-reader.js";
import type { ByteSource } from "../sources/byte-source.js";
import { audioError, cutShort, ForeignAudio, type Sound, type Track } from "../track.js";
import { oneFlacFile } from "./flac.js";
import { wholeMatroska } from "./matroska.js";
import { containerOf } from "./signatures.js";

/** Those that usually hold AAC are for a browser's decoder, and in Node tell the codec and the length. */
const FORMATS = [bunny.FLAC, bunny.WEBM, bunny.MATROSKA, bunny.MP4, bunny.QTFF, bunny.ADTS];
/** A failed read ahead matters only if its bytes are needed, and then that read fails too. */
const SOURCE_OPTIONS = { maxCacheSize: 2 ** 22, handleUnhandledError() {} };
/** An MP4 file may end with its index, so a stream of one is kept until that comes: nine hours at 128 kbit/s. */
const MP4_STREAM_OPTIONS = { ...SOURCE_OPTIONS, maxCacheSize: 2 ** 29 };
const START_BYTES = 2 ** 10;
const STREAM_PIECE_BYTES = 2 ** 14;

interface Guard {
  /** Passes the bytes on, and throws at what the library would take for the end. */
  watch?(reader: ByteReader): AsyncGenerator<Uint8Array>;
  /** How much shorter than stated the sound may be. Matroska's length may be the picture's. */
  readonly slackSeconds?: number;
}

const GUARDS: Readonly<Record<string, Guard>> = {
  flac: { watch: oneFlacFile, slackSeconds: 1e-6 },
  matroska: { watch: wholeMatroska },
  mp4: { slackSeconds: 0.5 },
};

// It would warn of every codec that it lacks, even the picture's.
bunny.Logging.level = bunny.LogLevel.Silent;

export async function openContainer(reader: ByteReader): Promise<Track> {
  const { info } = reader.byteSource;
  const { name } = info;
  const start = await reader.peek(START_BYTES);
  const container = containerOf(start);
  if (
    CAN_TRANSCODE &&
    container === "mp4" &&
    info.kind === "stream" &&
    !ascii(start, 0, START_BYTES).includes("moov")
  ) {
    throw new ForeignAudio(name, "it is a stream of MP4 that ends with its index");
  }
  const { watch, slackSeconds = Infinity } = GUARDS[container ?? "other"] ?? {};
  const canSeek = container !== "flac" && info.kind === "file";
  const watched = watch?.(reader);
  const source = canSeek
    ? seekableSource(reader.byteSource, info.size)
    : sequentialSource(watched ?? reader.pieces(STREAM_PIECE_BYTES), container === "mp4");
  const input = new bunny.Input({ formats: FORMATS, source });
  try {
    const { track, index } = await mainTrackOf(name, input, container === "mp4");
    const codec = (await track.getCodec()) ?? "unknown";
    const end = (await track.getDurationFromMetadata()) ?? (canSeek ? await track.computeDuration() : undefined);
    const origin = Math.max(await input.getFirstTimestamp(), 0);
    const duration = end && Math.max(end - origin, 0);
    const sound = codec in DECODERS ? await decodePackets(track, codec as Codec) : await decodeWithHost(track);
    if (!sound) throw new ForeignAudio(name, `its codec (${codec}) is not built in`, { duration, track: index });
    const lateness = (await track.getFirstTimestamp()) - origin;

    async function* blocks(decoded: Sound): AsyncGenerator<Float32Array[]> {
      let samples = 0;
      yield* silence(decoded, lateness);
      for await (const block of decoded.blocks) {
        samples += block[0].length;
        yield block;
      }
      // The library has not taken all the bytes from there, or in a file any.
      for await (const _ of watched ?? []);
      const seconds = Math.max(lateness, 0) + samples / decoded.sampleRate;
      if (duration && duration - seconds > slackSeconds) throw cutShort(name, seconds, duration);
    }

    return { name, duration, ...sound, blocks: blocks(sound), [Symbol.dispose]: () => input.dispose() };
  } catch (error) {
    input.dispose();
    throw error;
  }
}

/** The first that is marked as the default, or else the first. */
async function mainTrackOf(
  name: string,
  input: bunny.Input,
  isMp4: boolean,
): Promise<{ track: bunny.InputAudioTrack; index: number }> {
  if (!(await input.canRead())) throw new ForeignAudio(name, "it is not WAV, FLAC, MP3, Ogg or WebM");
  const tracks = await input.getAudioTracks();
  const dispositions = await Promise.all(tracks.map((track) => track.getDisposition()));
  const index = Math.max(
    dispositions.findIndex((each) => each.default),
    0,
  );
  if (tracks[index]) return { track: tracks[index], index };
  const lacksIndex = isMp4 && (await input.getTracks()).length === 0;
  throw audioError(name, lacksIndex ? "it is cut short, before its index" : "it holds no audio");
}

function seekableSource({ read }: ByteSource, size: number): bunny.Source {
  return new bunny.CustomSource({ ...SOURCE_OPTIONS, getSize: () => size, read, prefetchProfile: "fileSystem" });
}

function sequentialSource(pieces: AsyncIterator<Uint8Array>, isMp4: boolean): bunny.Source {
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { done, value } = await pieces.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
  return new bunny.ReadableStreamSource(stream, isMp4 ? MP4_STREAM_OPTIONS : SOURCE_OPTIONS);
}
