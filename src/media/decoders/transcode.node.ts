import type { ByteSource, SourceInfo } from "../sources/byte-source.js";
import { type Track, UnsupportedAudio } from "../track.js";

export const CAN_TRANSCODE: boolean = true;

/** Falls back to ffmpeg for audio that `open` does not support. */
export async function openOrTranscode(
  byteSource: ByteSource,
  open: (byteSource: ByteSource) => Promise<Track>,
): Promise<Track> {
  const rewindable = new RewindableSource(byteSource);
  try {
    const track = await open(rewindable);
    rewindable.discardHistory();
    return track;
  } catch (error) {
    if (!(error instanceof UnsupportedAudio)) throw error;
    const rewound = rewindable.rewound();
    return (await import("./ffmpeg.node.js")).openWithFfmpeg(rewound, error);
  }
}

/** Buffers what is read of a stream until `discardHistory`, so that a second reader can start over. A file can seek. */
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

  discardHistory(): void {
    this.history = undefined;
  }

  rewound(): ByteSource {
    this.isRewound = true;
    return { info: this.info, read: (start, end) => this.history?.shift() ?? this.byteSource.read(start, end) };
  }
}
