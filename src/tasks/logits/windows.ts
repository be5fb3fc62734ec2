/** Chunked inference: cuts audio of any length into overlapping windows, and stitches their logits together. */
import { joinArrays } from "../../core/arrays.js";
import type { CtcModel } from "../../models/capabilities.js";

export interface Window {
  readonly samples: Float32Array;
  /** The frame of the whole recording that starts at the first sample. */
  readonly firstFrame: number;
  /** Where the next window starts, if there is one. */
  readonly nextFrame: number | undefined;
}

type Geometry = Pick<CtcModel, "sampleRate" | "hop" | "receptiveField">;

const WINDOW_SECONDS = 30;
const OVERLAP_SECONDS = 4;
/** The last window may be this much longer, which avoids a very short one, and keeps a single utterance whole. */
const SLACK_SECONDS = 5;

/** Windows start on a frame and hold a whole number of them, so frame times do not drift. */
export async function* windowsOf(
  pieces: AsyncIterable<Float32Array>,
  { sampleRate, hop, receptiveField }: Geometry,
): AsyncGenerator<Window> {
  const frames = (seconds: number): number => Math.ceil((seconds * sampleRate) / hop);
  const length = (frames(WINDOW_SECONDS) - 1) * hop + receptiveField;
  const step = frames(WINDOW_SECONDS) - frames(OVERLAP_SECONDS);
  const longest = length + frames(SLACK_SECONDS) * hop;
  let [buffered, firstFrame]: [Float32Array, number] = [new Float32Array(), 0];

  for await (const piece of pieces) {
    buffered = joinArrays(Float32Array, [buffered, piece]);
    for (; buffered.length > longest; firstFrame += step) {
      yield { samples: buffered.subarray(0, length), firstFrame, nextFrame: firstFrame + step };
      buffered = buffered.subarray(step * hop);
    }
  }
  if (buffered.length >= receptiveField) yield { samples: buffered, firstFrame, nextFrame: undefined };
}

/** Takes each window's logits, `[frames, classes]` in row-major order, and gives every frame of the recording once. */
export class WindowJoiner {
  /** The last window's logits for the frames that the next one covers too. */
  private overlap: Float32Array = new Float32Array();

  constructor(private readonly classCount: number) {}

  /** Gives the frames that are final. */
  push({ firstFrame, nextFrame }: Window, logits: Float32Array): Float32Array {
    const { overlap, classCount } = this;
    const seam = this.chooseSeam(logits) * classCount;
    const end = nextFrame === undefined ? logits.length : (nextFrame - firstFrame) * classCount;
    this.overlap = logits.slice(end);
    return joinArrays(Float32Array, [overlap.subarray(0, seam), logits.subarray(seam, end)]);
  }

  /**
   * Two windows can put a letter's spike a frame apart, and a cut between those frames would lose or double it. So the
   * cut goes in the middle of the longest run of frames on which they agree, away from the edge of either window.
   */
  private chooseSeam(logits: Float32Array): number {
    const frames = this.overlap.length / this.classCount;
    let [seam, longest, run] = [frames / 2, 0, 0];
    for (let frame = Math.floor(frames / 4); frame < (3 * frames) / 4; frame++) {
      run = this.bestClass(this.overlap, frame) === this.bestClass(logits, frame) ? run + 1 : 0;
      if (run > longest) [seam, longest] = [frame + 1 - run / 2, run];
    }
    return Math.floor(seam);
  }

  private bestClass(logits: Float32Array, frame: number): number {
    const scores = logits.subarray(frame * this.classCount, (frame + 1) * this.classCount);
    return scores.reduce((best, score, index) => (score > scores[best] ? index : best), 0);
  }
}
