import type { TypedArray } from "../../core/dtype.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { BestPath } from "../greedy.js";
import { eachFrameOfProbabilities } from "../probabilities.js";
import type { Vocabulary } from "../vocabulary.js";
import { type Prefix, runsOf } from "./prefix.js";
import { BeamSearch, type SearchSettings } from "./search.js";

/** In frames. The text is settled at the first pause after `min`, or after `max` at any blank. */
const STRETCH = { min: 1000, max: 2000, pause: 15 };

/**
 * A beam search over logits that come a stretch at a time. It settles on its best text now and then: old doubts would
 * otherwise fill the beam, and nothing could be given out before the end.
 */
export class BeamPath {
  private readonly search: BeamSearch;
  /** The probabilities of the frames that are not settled. */
  private readonly frames: TypedArray[] = [];

  constructor(
    settings: Pick<SearchSettings, "beam" | "bias" | "sumsPaths">,
    private readonly vocabulary: Vocabulary,
  ) {
    this.search = new BeamSearch({
      ...settings,
      blank: vocabulary.blank,
      classCount: vocabulary.size,
      wantsBestOnly: true,
    });
  }

  /** Takes `[frames, classes]`, and gives the paths of the stretches that they settle. */
  push(logits: Tensor): BestPath[] {
    const { search, vocabulary } = this;
    const settled: BestPath[] = [];
    eachFrameOfProbabilities(logits, (probabilities, start) => {
      search.advance(probabilities, start);
      this.frames.push(probabilities.subarray(start, start + vocabulary.size));
      if (search.frameCount < STRETCH.min) return;
      const { best, frameCount } = search;
      const { label = vocabulary.blank, frame = 0 } = best.path ?? {};
      const isPause = frameCount - frame >= STRETCH.pause && (!best.parent || vocabulary.spell(best.label) === " ");
      if (isPause || (frameCount >= STRETCH.max && label === vocabulary.blank)) settled.push(this.settle(best));
    });
    return settled;
  }

  finish(): BestPath {
    return this.settle(this.search.results()[0].prefix);
  }

  private settle({ path, context }: Prefix): BestPath {
    const frames = this.frames.splice(0);
    const classes = new Int32Array(frames.length).fill(this.vocabulary.blank);
    for (const { label, start, end } of runsOf(path, frames.length)) classes.fill(label, start, end);
    this.search.restart(context);
    return { classes, probabilities: Float32Array.from(classes, (label, frame) => frames[frame][label]) };
  }
}
