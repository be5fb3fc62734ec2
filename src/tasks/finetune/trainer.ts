import { OssicleError } from "../../core/errors.js";
import { greedyDecode } from "../../ctc/greedy.js";
import { ctcLoss } from "../../ctc/loss/loss.js";
import type { Vocabulary } from "../../ctc/vocabulary.js";
import type { Freezing, Trainable } from "../../models/trainable.js";
import { AdamW } from "../../nn/optimisers/adam-w.js";
import { clipGradNorm } from "../../nn/optimisers/clip.js";
import type { StateDict } from "../../nn/state.js";
import { stack } from "../../tensor/combine.js";
import { scope } from "../../tensor/scope.js";
import { noGrad } from "../../tensor/tape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { countErrors, type ErrorCounts } from "../../text/error-rate.js";
import type { Clip } from "./corpus.js";

export interface LoadedClip extends Pick<Clip, "labels" | "frames"> {
  readonly samples: Float32Array;
}

export interface Score extends ErrorCounts {
  readonly loss: number;
}

const MAX_GRADIENT_NORM = 1;

/** A model with its optimiser, which it owns. */
export class Trainer implements Disposable {
  private readonly trained: readonly Tensor[];
  private readonly optimiser: AdamW;

  constructor(
    readonly model: Trainable,
    private readonly vocabulary: Vocabulary,
    freezing: Freezing,
  ) {
    const trainable = model.trainableParameters(freezing);
    // A checkpoint numbers the optimiser's state in this order, so it goes by name, and not by the model's fields.
    const byName = Object.keys(model.weights)
      .sort()
      .map((name) => model.weights[name]);
    this.trained = byName.filter((weight) => trainable.includes(weight));
    this.optimiser = new AdamW(this.trained, { weightDecay: 0 });
  }

  /** One optimiser step, accumulating gradients over micro-batches. Gives the loss per label. */
  async step(batch: readonly (readonly LoadedClip[])[], learningRate: number, headOnly = false): Promise<number> {
    const { network, headParameters } = this.model;
    for (const parameter of this.trained) parameter.requiresGrad = !headOnly || headParameters.includes(parameter);
    const labelCount = batch.flat().reduce((total, { labels }) => total + labels.length, 0);
    network.train();
    using normAndLosses = scope(() => {
      const losses = batch.map((clips) =>
        scope(() => {
          const loss = this.run(clips).loss.div(labelCount);
          loss.backward();
          return loss.detach();
        }),
      );
      return stack([clipGradNorm(this.trained, MAX_GRADIENT_NORM), ...losses]);
    });
    const [norm, ...losses] = await normAndLosses.read();
    const loss = losses.reduce((a, b) => a + b);
    if (!Number.isFinite(loss + norm)) {
      throw new OssicleError(
        "DIVERGED",
        "Training gave a loss or gradient that is not finite. Start again with --overwrite and a lower learning rate.",
      );
    }
    this.optimiser.learningRate = learningRate;
    this.optimiser.step();
    this.optimiser.zeroGrad();
    return loss;
  }

  /** One clip's summed loss and its error counts, in evaluation mode. */
  async score(clip: LoadedClip): Promise<Score> {
    const { vocabulary } = this;
    this.model.network.eval();
    const results = scope(() => noGrad(() => this.run([clip])));
    using logits = results.logits;
    using losses = results.loss;
    const [loss] = await losses.read();
    if (Number.isNaN(loss)) {
      throw new OssicleError(
        "DIVERGED",
        "The model's scores are not finite. Start again with --overwrite and a lower learning rate.",
      );
    }
    using onCpu = await logits.toCpu();
    const [{ tokens }] = greedyDecode(onCpu, { blank: vocabulary.blank });
    return { ...countErrors(vocabulary.decode(clip.labels), vocabulary.decode(tokens)), loss };
  }

  /** The trained weights and the optimiser's state. The tensors are not copies. */
  state(): StateDict {
    const weights = Object.entries(this.model.weights).filter(([, weight]) => this.trained.includes(weight));
    const optimiser = Object.entries(this.optimiser.stateDict()).map(([key, value]) => [`optimiser.${key}`, value]);
    return Object.fromEntries([...weights, ...optimiser]);
  }

  /** Has `fill` write into the tensors of `state`, so that no second copy of them is needed. */
  async restore(fill: (state: StateDict) => Promise<void>): Promise<void> {
    const own = this.optimiser.stateDict();
    await fill(this.state());
    // The moments were written in place, but the optimiser must still read its step counts.
    this.optimiser.loadStateDict(own);
  }

  [Symbol.dispose](): void {
    this.optimiser.dispose();
    this.model.network.dispose();
  }

  private run(clips: readonly LoadedClip[]): { logits: Tensor; loss: Tensor } {
    const logits = this.model.logits(clips.map(({ samples }) => samples));
    const options = { blank: this.vocabulary.blank, reduction: "sum" } as const;
    const losses = logits
      .split(
        clips.map(({ frames }) => frames),
        1,
      )
      .map((part, clip) => ctcLoss(part, [clips[clip].labels], options));
    return { logits, loss: losses.reduce((a, b) => a.add(b)) };
  }
}
