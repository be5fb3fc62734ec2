import { invalidArgument } from "../core/errors.js";
import { formatShape, shapeError } from "../core/shape.js";
import { bestPath } from "../ctc/greedy.js";
import { Vocabulary } from "../ctc/vocabulary.js";
import { tensor } from "../tensor/create.js";
import { scope } from "../tensor/scope.js";
import { Tensor } from "../tensor/tensor.js";
import { type Segment, type Transcript, transcriptOf } from "../text/transcript.js";
import { Segmenter } from "./segmenter.js";

/** One clip's logits, raw or log-normalised: `[frames, classes]`, `[1, frames, classes]`, or flat in that order. */
export type Logits = Tensor | Float32Array | Float64Array | number[][] | number[][][];

/** What `decodeLogits` must know of the model. */
export interface DecodeOptions {
  vocabulary: Vocabulary;
  /** The time from one frame to the next. For wav2vec2 it is 0.02. */
  frameSeconds: number;
}

/** `decodeLogits` for logits that come a stretch at a time. */
export class LogitsDecoder {
  frameCount = 0;
  private readonly segmenter: Segmenter;
  private readonly classCount: number;

  constructor({ vocabulary, frameSeconds }: DecodeOptions) {
    if (!(vocabulary instanceof Vocabulary))
      throw invalidArgument("The vocabulary", "made by Vocabulary.from", vocabulary);
    if (!(frameSeconds > 0 && frameSeconds < Infinity)) throw invalidArgument("frameSeconds", "above 0", frameSeconds);
    this.segmenter = new Segmenter(vocabulary, frameSeconds);
    this.classCount = vocabulary.size;
  }

  push(logits: Logits): Segment[] {
    const path = scope(() => bestPath(this.asRows(logits instanceof Tensor ? logits : tensor(logits))));
    this.frameCount += path.classes.length;
    return this.segmenter.push(path);
  }

  finish(): Segment[] {
    return this.segmenter.finish();
  }

  private asRows(logits: Tensor): Tensor {
    const { classCount } = this;
    const { shape, ndim } = logits;
    const isOneClip = ndim === 2 || (ndim === 3 && shape[0] === 1);
    if (ndim === 1 ? shape[0] % classCount === 0 : isOneClip && shape[ndim - 1] === classCount) {
      return logits.reshape([-1, classCount]);
    }
    const expected = `[frames, ${classCount}] or [1, frames, ${classCount}] for this vocabulary`;
    throw shapeError("decodeLogits", `expected shape ${expected}, but got ${formatShape(shape)}`);
  }
}

/**
 * Turns the logits of a CTC model, from any runtime, into a transcript with word times.
 *
 * @example
 * const vocabulary = Vocabulary.from(["<pad>", "A"]);
 * decodeLogits(tensor([[0, 9], [9, 0]]), { vocabulary, frameSeconds: 0.02 }).text; // "A"
 */
export function decodeLogits(logits: Logits, options: DecodeOptions): Transcript {
  if (!options) throw invalidArgument("decodeLogits: the options", "{ vocabulary, frameSeconds }", options);
  const decoder = new LogitsDecoder(options);
  const segments = [...decoder.push(logits), ...decoder.finish()];
  return transcriptOf(segments, decoder.frameCount * options.frameSeconds);
}
