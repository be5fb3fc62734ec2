import type { Loudness } from "../audio/loudness.js";
import { BeamPath } from "../ctc/beam/beam-path.js";
import { BEAM_OPTIONS, type BeamOptions, beamAndBias, checkBeamOptions } from "../ctc/beam/options.js";
import { type BestPath, bestPath } from "../ctc/greedy.js";
import { scope } from "../tensor/scope.js";
import { type Segment, type Transcript, transcriptOf } from "../text/transcript.js";
import { Boundaries } from "./boundaries.js";
import { checkLogitsOptions, type Logits, type LogitsOptions, rowsOf } from "./logits.js";
import { Segmenter } from "./segmenter.js";

/** The options of `decodeLogits`. Any of `beam`, `lm` and `hotwords` turns greedy decoding into a beam search. */
export type DecodeOptions = LogitsOptions & BeamOptions;

/** `decodeLogits` for logits that come a stretch at a time. */
export class LogitsDecoder {
  frameCount = 0;
  private readonly segmenter: Segmenter;
  private readonly search: BeamPath | undefined;
  private readonly classCount: number;

  constructor(options: DecodeOptions, loudness?: Loudness) {
    const { vocabulary, frameSeconds, beam, lm, hotwords } = options;
    // Hotwords by themselves only steer the best path, so that all other words stay as greedy decoding has them.
    const sumsPaths = beam !== undefined || lm !== undefined;
    if (sumsPaths || hotwords?.length)
      this.search = new BeamPath({ ...beamAndBias("decodeLogits", options, vocabulary), sumsPaths }, vocabulary);
    this.segmenter = new Segmenter(vocabulary, frameSeconds, new Boundaries(loudness));
    this.classCount = vocabulary.size;
  }

  push(logits: Logits): Segment[] {
    const paths = scope(() => {
      const rows = rowsOf("decodeLogits", logits, this.classCount);
      this.frameCount += rows.size(0);
      return this.search?.push(rows) ?? [bestPath(rows)];
    });
    return this.segmentsOf(paths);
  }

  finish(): Segment[] {
    return [...this.segmentsOf(this.search ? [this.search.finish()] : []), ...this.segmenter.finish()];
  }

  private segmentsOf(paths: readonly BestPath[]): Segment[] {
    return paths.flatMap((path) => this.segmenter.push(path));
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
  checkLogitsOptions("decodeLogits", options, BEAM_OPTIONS);
  checkBeamOptions("decodeLogits", options);
  const decoder = new LogitsDecoder(options);
  const segments = [...decoder.push(logits), ...decoder.finish()];
  return transcriptOf(segments, decoder.frameCount * options.frameSeconds);
}
