/** Vorbis, Opus and FLAC in Ogg. mediabunny lacks FLAC, and silently stops after the first of chained streams. */

import { type Codec, DECODERS, type PacketDecoder } from "../decoders/codecs.js";
import { ascii, type ByteReader, dataViewOf } from "../sources/byte-reader.js";
import { audioError, concatenatedError, type Track, UnsupportedAudio } from "../track.js";
import { finalGranule, type Page, pagesOf } from "./ogg-pages.js";

/** One logical stream of audio, as its first packet describes it. */
interface Stream {
  readonly serial: number;
  readonly codec: Codec;
  readonly sampleRate: number;
  readonly channels: number;
  readonly headers: Uint8Array[];
  isHeader(packet: Uint8Array): boolean;
}

export async function openOgg(reader: ByteReader): Promise<Track> {
  const { name } = reader.byteSource.info;
  const pages = pagesOf(reader);
  const first = await nextStream(pages);
  if (!first) throw new UnsupportedAudio(name, "it holds no Vorbis, Opus or FLAC audio");
  const { sampleRate, channels, serial } = first;

  async function* blocks(): AsyncGenerator<Float32Array[]> {
    for (let stream: Stream | undefined = first; stream; stream = await nextStream(pages)) {
      if (stream.sampleRate !== sampleRate || stream.channels !== channels) {
        throw concatenatedError(name, "of different rates or channel counts");
      }
      yield* decode(name, stream, pages);
    }
  }

  const samples = await finalGranule(reader.byteSource, serial);
  return {
    name,
    sampleRate,
    channels,
    duration: samples && samples / sampleRate,
    blocks: blocks(),
    [Symbol.dispose]() {},
  };
}

async function nextStream(pages: AsyncIterator<Page>): Promise<Stream | undefined> {
  for (let next = await pages.next(); !next.done; next = await pages.next()) {
    const { isFirst, serial, packets } = next.value;
    const description = isFirst && packets.length > 0 ? describeStream(packets[0]) : undefined;
    if (description) return { ...description, serial, headers: [packets[0]] };
  }
  return undefined;
}

function describeStream(packet: Uint8Array): Omit<Stream, "serial" | "headers"> | undefined {
  const view = dataViewOf(packet);
  if (ascii(packet, 1, 6) === "vorbis") {
    const isHeader = (other: Uint8Array): boolean => other[0] % 2 === 1;
    return { codec: "vorbis", sampleRate: view.getUint32(12, true), channels: packet[11], isHeader };
  }
  if (ascii(packet, 0, 8) === "OpusHead") {
    return {
      codec: "opus",
      sampleRate: 48_000,
      channels: packet[9],
      isHeader: (other) => ascii(other, 0, 8) === "OpusTags",
    };
  }
  if (ascii(packet, 1) !== "FLAC") return undefined;
  const rateAndChannels = view.getUint32(27);
  const [sampleRate, channels] = [rateAndChannels >>> 12, ((rateAndChannels >> 9) & 7) + 1];
  return { codec: "flac", sampleRate, channels, isHeader: (other) => other[0] !== 0xff };
}

/** Reads pages up to the stream's last, whose granule tells how much of it is padding. */
async function* decode(name: string, stream: Stream, pages: AsyncIterator<Page>): AsyncGenerator<Float32Array[]> {
  let decoder: PacketDecoder | undefined;
  let expected: number | undefined;
  try {
    for (let next = await pages.next(); !next.done; next = await pages.next()) {
      const { serial, sequence, isFirst, isLast, granule, packets } = next.value;
      if (isFirst && decoder) throw concatenatedError(name, "of which one has no end");
      if (serial !== stream.serial) continue;
      // A captured broadcast starts mid-stream, so page numbers are checked only from the first audio page on.
      if (decoder && sequence !== expected) throw audioError(name, "it is damaged: a part is missing");
      expected = sequence + 1;
      stream.headers.push(...packets.filter(stream.isHeader));
      const audio = packets.filter((packet) => packet.length > 0 && !stream.isHeader(packet));
      if (audio.length > 0) {
        decoder ??= await DECODERS[stream.codec](stream.headers);
        yield* decoder.decode(audio, decoder.delay, isLast && granule > 0 ? granule : Infinity);
      }
      if (isLast) return;
    }
    // Messaging apps omit the end-of-stream flag, so its absence alone does not mean truncation.
    if (!decoder) throw audioError(name, "it is cut short before its audio");
  } finally {
    decoder?.free();
  }
}
