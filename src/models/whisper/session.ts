import { KeyValueCache } from "../../nn/attention/key-value-cache.js";
import type { Step } from "../../sequence/stepping.js";
import { tensor, zeros } from "../../tensor/create.js";
import { GraphedFunction } from "../../tensor/graphed.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { DecoderState } from "./network.js";
import type { EncodedWindow, Network } from "./window.js";

/** One run of the decoder. It has a row for each of its windows, or any number of rows for a single one. */
export class DecoderSession implements Disposable {
  private caches: KeyValueCache[] = [];
  private readonly step: GraphedFunction;

  constructor(
    private readonly network: Network,
    private windows: readonly EncodedWindow[],
  ) {
    const { decoder, device } = network;
    this.step = new GraphedFunction((tokens) => [decoder.logits(this.decode(tokens.unsqueeze(1)).squeeze(1))], device);
  }

  /** The logits that follow one token, in a row for each row of `mask`, which is added to cross-attention scores. */
  logitsAfter(token: number, mask: Tensor): Tensor {
    const prompts = new Array<number[]>(mask.size(0)).fill([token]);
    return scope(() => this.network.decoder.logits(this.prefill(prompts, 0, { mask }).squeeze(1)));
  }

  /**
   * A step for `generate` or `beamSearch` that goes on from each window's prompt, in place of their start token. The
   * prompts have one length. In a batch, a window is left out once its last token is `end`.
   */
  stepFrom(prompts: readonly number[][], maxTokens: number, end: number): (...parameters: Parameters<Step>) => Tensor {
    const { decoder, device } = this.network;
    let open: number[] = [];
    return (tokens, { index, parents }) =>
      scope(() => {
        if (index === 0) {
          open = [...parents.keys()];
          const byRow = open.map((row) => prompts[row % prompts.length]);
          return decoder.logits(this.prefill(byRow, maxTokens).slice(null, -1));
        }
        const last = tokens.data();
        const places = prompts.length > 1 ? [...open.keys()].filter((place) => last[open[place]] !== end) : parents;
        if (places.length < open.length) [open, this.windows] = [pick(open, places), pick(this.windows, places)];
        this.reorder(places);
        const [logits] = this.step.call(Int32Array.from(open, (row) => last[row]));
        if (open.length === last.length) return logits;
        // What an ended row gets is ignored.
        const sources = Int32Array.from(parents.keys(), (row) => Math.max(open.indexOf(row), 0));
        return logits.indexSelect(0, tensor(sources, { device }));
      });
  }

  /** The cross-attention scores of some heads under teacher forcing: `[heads, tokens, frames]`, before the softmax. */
  crossAttentionScores(tokens: number[], heads: readonly (readonly [number, number])[], frames: number): Tensor {
    return scope(() => {
      const chosen = zeros([heads.length, tokens.length, frames], { device: this.network.device });
      const onQueries = (layer: number, queries: Tensor): void => {
        let scores: Tensor | undefined;
        for (const [place, [wanted, head]] of heads.entries()) {
          if (wanted !== layer) continue;
          scores ??= queries.matmul(this.windows[0].cross[layer].key);
          chosen.slice(place).copy_(scores.slice(0, head, null, [0, frames]));
        }
      };
      this.prefill([tokens], 0, { onQueries });
      return chosen;
    });
  }

  [Symbol.dispose](): void {
    for (const part of [this.step, ...this.caches]) part[Symbol.dispose]();
  }

  private reorder(places: readonly number[]): void {
    const { batch } = this.caches[0];
    if (places.length === batch && places.every((place, row) => place === row)) return;
    for (const cache of this.caches) cache.reorder(places);
    // The graph for more rows will not be used again.
    if (places.length < batch) this.step[Symbol.dispose]();
  }

  /** Makes the key-value caches, with room for `more` tokens, and fills them with a prompt in each row. */
  private prefill(
    prompts: readonly number[][],
    more: number,
    extras?: Pick<DecoderState, "mask" | "onQueries">,
  ): Tensor {
    const [{ device }, [batch, length]] = [this.network, [prompts.length, prompts[0].length]];
    this.caches = this.windows[0].cross.map(
      ({ key }) =>
        new KeyValueCache({ batch, heads: key.size(0), capacity: length + more, width: key.size(1), device }),
    );
    return this.decode(tensor(Int32Array.from(prompts.flat()), { shape: [batch, length], device }), extras);
  }

  private decode(tokens: Tensor, extras?: Pick<DecoderState, "mask" | "onQueries">): Tensor {
    const { windows, caches } = this;
    const cross = caches.map((_, layer) => windows.map((window) => window.cross[layer]));
    return this.network.decoder.call(tokens, { cross, caches, ...extras });
  }
}

const pick = <Item>(items: readonly Item[], places: readonly number[]): Item[] => places.map((place) => items[place]);
