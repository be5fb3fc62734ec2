import { partitionPoint } from "../../core/arrays.js";
import { logProbabilitiesOf } from "../../ctc/probabilities.js";
import type { Vocabulary } from "../../ctc/vocabulary.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";

/** The search treats all unlikely classes much alike, so a large vocabulary need not take more memory. */
const MAX_CLASSES_KEPT = 16;
const FRAMES_PER_BLOCK = 4096;

/** The log probabilities of a whole recording, pruned to each frame's top k classes, best first. */
export class Emissions {
  /** How many classes each frame has here. */
  readonly width: number;
  frameCount = 0;
  /** The letters of the greedy decoding, and the frame at which each starts. */
  readonly greedy = { labels: [] as number[], frames: [] as number[] };
  private readonly blocks: { classes: Int32Array; logProbabilities: Float32Array }[] = [];

  constructor(readonly vocabulary: Vocabulary) {
    this.width = Math.min(vocabulary.size, MAX_CLASSES_KEPT);
  }

  /** Takes the next `[frames, classes]`. */
  push(logits: Tensor): void {
    for (let done = 0; done < logits.size(0); ) {
      const count = Math.min(logits.size(0) - done, FRAMES_PER_BLOCK - (this.frameCount % FRAMES_PER_BLOCK));
      scope(() => this.append(logProbabilitiesOf(logits.slice([done, done + count]), this.frameCount)));
      done += count;
    }
  }

  classAt(frame: number, rank: number): number {
    return this.blocks[Math.floor(frame / FRAMES_PER_BLOCK)].classes[this.indexOf(frame) + rank];
  }

  logProbabilityAt(frame: number, rank: number): number {
    return this.blocks[Math.floor(frame / FRAMES_PER_BLOCK)].logProbabilities[this.indexOf(frame) + rank];
  }

  /** 0 for a class that is not among the likeliest. */
  probabilityOf(label: number, frame: number): number {
    for (let rank = 0; rank < this.width; rank++) {
      if (this.classAt(frame, rank) === label) return Math.exp(this.logProbabilityAt(frame, rank));
    }
    return 0;
  }

  /** How many letters the greedy decoding has before a frame. */
  greedyLettersBefore(frame: number): number {
    return partitionPoint(this.greedy.frames.length, (letter) => this.greedy.frames[letter] < frame);
  }

  isLetter(label: number): boolean {
    return this.vocabulary.spell(label).trim() !== "";
  }

  private indexOf(frame: number): number {
    return (frame % FRAMES_PER_BLOCK) * this.width;
  }

  private append(logProbabilities: Tensor): void {
    const [first, size] = [this.frameCount, FRAMES_PER_BLOCK * this.width];
    if (this.indexOf(first) === 0)
      this.blocks.push({ classes: new Int32Array(size), logProbabilities: new Float32Array(size) });
    const [block, { values, indices }] = [this.blocks[this.blocks.length - 1], logProbabilities.topk(this.width)];
    block.classes.set(indices.data(), this.indexOf(first));
    block.logProbabilities.set(values.data(), this.indexOf(first));
    this.frameCount += logProbabilities.size(0);
    for (let frame = first; frame < this.frameCount; frame++) {
      const best = this.classAt(frame, 0);
      const isRepeat = frame > 0 && best === this.classAt(frame - 1, 0);
      if (!isRepeat && this.isLetter(best)) {
        this.greedy.labels.push(best);
        this.greedy.frames.push(frame);
      }
    }
  }
}
