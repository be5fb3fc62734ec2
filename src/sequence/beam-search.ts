import { checkInteger, checkOptions } from "../core/checks.js";
import { invalidArgument } from "../core/errors.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";
import { checkedLogSoftmax } from "./log-softmax.js";
import { checkStepping, type Sequence, STEP_OPTIONS, type Step, type StepOptions, takeStep } from "./stepping.js";

/** The options of `beamSearch`. */
export interface BeamSearchOptions extends StepOptions {
  /** How many sequences are kept for each item. */
  beam: number;
  /** A sequence scores its log probability divided by its length to this power. The default is 1. */
  lengthPenalty?: number;
}

/** One result of `beamSearch`. */
export interface ScoredSequence extends Sequence {
  /** Its log probability after the length penalty. */
  score: number;
}

/** An unfinished sequence, and the row of the last step that it continues. */
interface Hypothesis extends Sequence {
  readonly parent: number;
}

interface Item {
  /** Best first, and empty once the item is done. */
  open: Hypothesis[];
  finished: ScoredSequence[];
}

/**
 * For each start token, up to `beam` sequences, best first. The step gets `beam` rows for each item, one item after
 * another. An item is done when it has that many, and none of its open sequences scores higher as it stands.
 *
 * @example
 * const next = tensor([[0, 0.6, 0.4], [0.3, 0.35, 0.35], [1, 0, 0]]).log();
 * const [[best]] = await beamSearch((tokens) => next.indexSelect(0, tokens), { start: 0, beam: 2, maxTokens: 2 });
 * best.tokens; // [2, 0]
 */
export async function beamSearch(step: Step, options: BeamSearchOptions): Promise<ScoredSequence[][]> {
  checkOptions("beamSearch", options, [...STEP_OPTIONS, "beam", "lengthPenalty"]);
  const starts = checkStepping("beamSearch", step, options);
  const { beam, maxTokens, endTokens = [], lengthPenalty = 1, signal } = options;
  checkInteger("beamSearch: beam", beam, 1);
  if (!Number.isFinite(lengthPenalty)) throw invalidArgument("beamSearch: lengthPenalty", "a number", lengthPenalty);
  const scored = ({ tokens, logProbabilities, logProbability }: Sequence): ScoredSequence => ({
    tokens,
    logProbabilities,
    logProbability,
    score: logProbability / Math.max(tokens.length, 1) ** lengthPenalty,
  });
  const bestOf = (all: ScoredSequence[]): ScoredSequence[] => all.sort((a, b) => b.score - a.score).slice(0, beam);
  const items = starts.map(
    (_, item): Item => ({
      open: [{ tokens: [], logProbabilities: [], logProbability: 0, parent: item * beam }],
      finished: [],
    }),
  );

  for (let index = 0; index < maxTokens && items.some(({ open }) => open.length > 0); index++) {
    // Rows that an item has no use for repeat its best, or its first row, so that the step's shapes never change.
    const rows = items.flatMap(({ open }, item) =>
      Array.from({ length: beam }, (_, row) => open[row] ?? open[0] ?? { tokens: [], parent: item * beam }),
    );
    const last = rows.map(({ tokens }, row) => tokens.at(-1) ?? starts[Math.floor(row / beam)]);
    const context = { index, parents: rows.map(({ parent }) => parent), sequences: rows.map(({ tokens }) => tokens) };
    using logits = await takeStep("beamSearch", step, last, context, signal);

    items.forEach((item, number) => {
      const candidates = extensions(item.open, logits, number * beam, beam + endTokens.length);
      const hasEnded = ({ tokens }: Sequence): boolean => endTokens.includes(tokens[index]);
      item.finished = bestOf([...item.finished, ...candidates.slice(0, beam).filter(hasEnded).map(scored)]);
      item.open = candidates.filter((hypothesis) => !hasEnded(hypothesis)).slice(0, beam);
      const worstKept = item.finished.at(beam - 1)?.score ?? -Infinity;
      if (item.open.every((hypothesis) => scored(hypothesis).score <= worstKept)) item.open = [];
    });
  }
  return items.map(({ open, finished }) => bestOf([...finished, ...open.map(scored)]));
}

/** Each hypothesis with each of its `count` likeliest next tokens, best first. Their rows start at `firstRow`. */
function extensions(hypotheses: readonly Hypothesis[], logits: Tensor, firstRow: number, count: number): Hypothesis[] {
  const width = Math.min(count, logits.size(1));
  const [scores, tokens] = scope(() => {
    const { values, indices } = checkedLogSoftmax("beamSearch", logits.narrow(0, firstRow, hypotheses.length)).topk(
      width,
    );
    return [values.data(), indices.data()];
  });
  return Array.from(scores, (score, position) => {
    const row = Math.floor(position / width);
    return {
      tokens: [...hypotheses[row].tokens, tokens[position]],
      logProbabilities: [...hypotheses[row].logProbabilities, score],
      logProbability: hypotheses[row].logProbability + score,
      parent: firstRow + row,
    };
  })
    .filter(({ logProbability }) => logProbability > -Infinity)
    .sort((a, b) => b.logProbability - a.logProbability);
}
