import type { ByteSource, SourceInfo } from "../sources/byte-source.js";
import { ForeignAudio, type Track } from "../track.js";

export const CAN_TRANSCODE: boolean = true;

/** Gives ffmpeg the audio that `open` finds foreign. */
export async function openOrTranscode(
  byteSource: ByteSource,
  open: (byteSource: ByteSource) => Promise<Track>,
): Promise<Track> {
  const rewindable = new RewindableSource(byteSource);
  try {
    const track = await open(rewindable);
    rewindable.forget();
    return track;
  } catch (error) {
    if (!(error instanceof ForeignAudio)) throw error;
    const rewound = rewindable.rewound();
    return (await import("./ffmpeg.node.js")).openWithFfmpeg(rewound, error);
  }
}

/** Keeps what is read of a stream until `forget`, so that a second reader can start over. A file needs no help. */
class RewindableSource implements ByteSource {
  readonly info: SourceInfo;
  private history: Promise<Uint8Array>[] | undefined;
  private isRewound = false;

  constructor(private readonly byteSource: ByteSource) {
    this.info = byteSource.info;
    this.history = byteSource.info.kind === "stream" ? [] : undefined;
  }

  readonly read = async (start: number, end: number): Promise<Uint8Array> => {
    // The first reader may still be reading ahead.
    if (this.isRewound) return new Uint8Array();
    const piece = this.byteSource.read(start, end);
    this.history?.push(piece);
    return piece;
  };

  forget(): void {
    this.history = undefined;
  }

  rewound(): ByteSource {
    this.isRewound = true;
    return { info: this.info, read: (start, end) => this.history?.shift() ?? this.byteSource.read(start, end) };
  }
}
