/** FLAC, WebM and MP4: mediabunny demuxes the file into packets, and a decoder turns those into samples. */
import * as bunny from "mediabunny";
import { decodeWithHost } from "#host/media/decoders/host-decoder";
import { CAN_TRANSCODE } from "#host/media/decoders/transcode";
import { type Codec, DECODERS } from "../decoders/codecs.js";
import { decodePackets, silence } from "../decoders/packets.js";
import { ascii, type ByteReader } from "../sources/byte-reader.js";
import type { ByteSource } from "../sources/byte-source.js";
import { audioError, type DecodedAudio, type Track, truncatedError, UnsupportedAudio } from "../track.js";
import { validateFlac } from "./flac.js";
import { validateMatroska } from "./matroska.js";
import { containerOf } from "./signatures.js";

/** MP4, QuickTime and ADTS usually hold AAC. A browser decodes it, and Node only probes its codec and duration. */
const FORMATS = [bunny.FLAC, bunny.WEBM, bunny.MATROSKA, bunny.MP4, bunny.QTFF, bunny.ADTS];
/** A failed prefetch matters only if its bytes are needed, and then that read fails too. */
const SOURCE_OPTIONS = { maxCacheSize: 2 ** 22, handleUnhandledError() {} };
/** An MP4 may end with its index (moov), so a stream is buffered until then: up to nine hours at 128 kbit/s. */
const MP4_STREAM_OPTIONS = { ...SOURCE_OPTIONS, maxCacheSize: 2 ** 29 };
const START_BYTES = 2 ** 10;
const STREAM_PIECE_BYTES = 2 ** 14;

interface IntegrityCheck {
  /** Passes the bytes through, and throws at damage that the demuxer would take for the end of the file. */
  validate?(reader: ByteReader): AsyncGenerator<Uint8Array>;
  /** How much shorter than stated the audio may be. Matroska's stated duration may be the video's. */
  readonly toleranceSeconds?: number;
}

const INTEGRITY_CHECKS: Readonly<Record<string, IntegrityCheck>> = {
  flac: { validate: validateFlac, toleranceSeconds: 1e-6 },
  matroska: { validate: validateMatroska },
  mp4: { toleranceSeconds: 0.5 },
};

// It would warn of every codec that it lacks, even the video's.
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
    throw new UnsupportedAudio(name, "it is a stream of MP4 that ends with its index");
  }
  const { validate, toleranceSeconds = Infinity } = INTEGRITY_CHECKS[container ?? "other"] ?? {};
  const canSeek = container !== "flac" && info.kind === "file";
  const validated = validate?.(reader);
  const source = canSeek
    ? seekableSource(reader.byteSource, info.size)
    : sequentialSource(validated ?? reader.pieces(STREAM_PIECE_BYTES), container === "mp4");
  const input = new bunny.Input({ formats: FORMATS, source });
  try {
    const { track, index } = await mainTrackOf(name, input, container === "mp4");
    const codec = (await track.getCodec()) ?? "unknown";
    const end = (await track.getDurationFromMetadata()) ?? (canSeek ? await track.computeDuration() : undefined);
    const origin = Math.max(await input.getFirstTimestamp(), 0);
    const duration = end && Math.max(end - origin, 0);
    const audio = codec in DECODERS ? await decodePackets(track, codec as Codec) : await decodeWithHost(track);
    if (!audio) throw new UnsupportedAudio(name, `its codec (${codec}) is not built in`, { duration, track: index });
    const startOffset = (await track.getFirstTimestamp()) - origin;

    async function* blocks(decoded: DecodedAudio): AsyncGenerator<Float32Array[]> {
      let samples = 0;
      yield* silence(decoded, startOffset);
      for await (const block of decoded.blocks) {
        samples += block[0].length;
        yield block;
      }
      // Validates the remainder: the demuxer may stop early in a stream, and bypasses this reader in a seekable file.
      for await (const _ of validated ?? []);
      const seconds = Math.max(startOffset, 0) + samples / decoded.sampleRate;
      if (duration && duration - seconds > toleranceSeconds) throw truncatedError(name, seconds, duration);
    }

    return { name, duration, ...audio, blocks: blocks(audio), [Symbol.dispose]: () => input.dispose() };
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
  if (!(await input.canRead())) throw new UnsupportedAudio(name, "it is not WAV, FLAC, MP3, Ogg or WebM");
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
