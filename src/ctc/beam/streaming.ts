import type { TypedArray } from "../../core/dtype.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { BestPath } from "../greedy.js";
import { eachFrameOfProbabilities } from "../probabilities.js";
import type { Vocabulary } from "../vocabulary.js";
import { labelRunsOf, type Prefix } from "./prefix.js";
import { BeamSearch, type SearchSettings } from "./search.js";

/** In frames. The text is committed at the first pause after `min`, or after `max` at any blank. */
const SEGMENT = { min: 1000, max: 2000, pause: 15 };

/**
 * Streaming prefix beam search. It commits to its best hypothesis at pauses: variants of old words would otherwise
 * fill the beam, and nothing could be emitted before the end.
 */
export class StreamingBeamSearch {
  private readonly search: BeamSearch;
  /** The probabilities of the frames that are not yet committed. */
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

  /** Takes `[frames, classes]`, and gives the paths of the segments that they commit. */
  push(logits: Tensor): BestPath[] {
    const { search, vocabulary } = this;
    const committed: BestPath[] = [];
    eachFrameOfProbabilities(logits, (probabilities, start) => {
      search.advance(probabilities, start);
      this.frames.push(probabilities.subarray(start, start + vocabulary.size));
      if (search.frameCount < SEGMENT.min) return;
      const { best, frameCount } = search;
      const { label = vocabulary.blank, frame = 0 } = best.path ?? {};
      const endsWord = vocabulary.hasSubwords || !best.parent || vocabulary.spell(best.label) === " ";
      const isPause = frameCount - frame >= SEGMENT.pause && endsWord;
      if (isPause || (frameCount >= SEGMENT.max && label === vocabulary.blank)) committed.push(this.commit(best));
    });
    return committed;
  }

  finish(): BestPath {
    return this.commit(this.search.results()[0].prefix);
  }

  private commit({ path, context }: Prefix): BestPath {
    const frames = this.frames.splice(0);
    const classes = new Int32Array(frames.length).fill(this.vocabulary.blank);
    for (const { label, start, end } of labelRunsOf(path, frames.length)) classes.fill(label, start, end);
    this.search.restart(context);
    return { classes, probabilities: Float32Array.from(classes, (label, frame) => frames[frame][label]) };
  }
}
