/**
 * Frame-synchronous beam search over tokens and durations, with shallow fusion. A hypothesis waits at the frame that its
 * last duration leads to, where those with the same tokens are merged.
 */
import { maxBy } from "../core/arrays.js";
import type { Bias, Context } from "../ctc/beam/bias.js";
import type { Emission, Prefix, Scores, Search, Topology } from "./transducer.js";

interface Node extends Prefix {
  readonly context: Context | undefined;
  readonly children: Map<number, Node>;
}

/** Emissions from the last back. */
interface Path extends Emission {
  readonly before: Path | undefined;
  /** How many tokens in a row, up to this one, have not advanced. */
  readonly stalled: number;
}

interface Hypothesis {
  readonly prefix: Node;
  readonly path: Path | undefined;
  /** The log probability, plus the bias and the bonuses. */
  readonly score: number;
}

/** A hypothesis with one more token, whose duration is yet to be chosen. */
interface Extension {
  readonly parent: Hypothesis;
  readonly label: number;
  readonly logProbability: number;
  readonly context: Context | undefined;
  readonly score: number;
  readonly byDuration: readonly number[];
}

/** The beam threshold, in log probability below the best. A bias widens it by what one token can gain. */
const MARGIN = 5;
/** Without it, the likeliest text of unclear speech is often none, since blanks have only one spelling. */
const TOKEN_BONUS = 0.3;
/** A hotword's tokens may rank far below the likeliest. */
const CANDIDATES_WITH_BIAS = 48;

export class TransducerBeamSearch implements Search {
  readonly candidates: number;
  private readonly margin: number;

  constructor(
    private readonly transducer: Topology,
    private readonly beam: number,
    private readonly bias?: Bias,
  ) {
    this.candidates = bias ? Math.max(beam, CANDIDATES_WITH_BIAS) : beam;
    this.margin = MARGIN + (bias?.usualGain ?? 0) / 2;
  }

  *run(frameCount: number): ReturnType<Search["run"]> {
    const { bias, transducer } = this;
    const waiting = Array.from({ length: frameCount + 1 }, () => new Map<Node, Hypothesis>());
    const root = { label: transducer.blank, context: bias?.initial, children: new Map() };
    waiting[0].set(root, { prefix: root, path: undefined, score: 0 });
    const reach = Math.max(...transducer.durations, 1);
    for (let frame = 0; frame < frameCount; frame++) {
      while (waiting[frame].size > 0) {
        // Those further on have paid for more frames, so a hypothesis that is far below them is lost.
        const rivals = waiting.slice(frame, frame + reach + 1).flatMap((each) => [...each.values()]);
        const active = this.pruned([...waiting[frame].values()], rivals);
        waiting[frame].clear();
        if (active.length === 0) break;
        const scores = yield active.map(({ prefix }) => ({ frame, prefix }));
        const extensions = active.flatMap((hypothesis, row) => this.extensions(hypothesis, scores[row]));
        for (const extension of this.pruned(extensions, extensions)) {
          for (const [end, next] of this.byDuration(extension, frame)) merge(waiting[Math.min(end, frameCount)], next);
        }
      }
    }
    const ending = ({ context }: Node): number => (bias && context ? bias.total(context) - context.bias : 0);
    return emissionsOf(maxBy(waiting[frameCount].values(), ({ score, prefix }) => score + ending(prefix)).path);
  }

  private pruned<Scored extends { score: number }>(all: Scored[], rivals: readonly Scored[]): Scored[] {
    const floor = maxBy(rivals, ({ score }) => score).score - this.margin;
    return all
      .filter(({ score }) => score >= floor)
      .sort((a, b) => b.score - a.score)
      .slice(0, this.beam);
  }

  private extensions(parent: Hypothesis, { labels, byRank, byDuration }: Scores): Extension[] {
    const { context: before } = parent.prefix;
    return labels.map((label, rank) => {
      const context = label === this.transducer.blank ? before : before && this.bias?.after(before, label);
      const gain = label === this.transducer.blank ? 0 : TOKEN_BONUS + (context?.bias ?? 0) - (before?.bias ?? 0);
      const score = parent.score + byRank[rank] + gain;
      return { parent, label, logProbability: byRank[rank], context, score, byDuration };
    });
  }

  /** An extension with each likely duration, and the frame that this leads to. */
  private *byDuration(extension: Extension, frame: number): Generator<[number, Hypothesis]> {
    const { blank, durations, maxTokensPerFrame } = this.transducer;
    const { parent, label, logProbability, context, byDuration } = extension;
    const [{ prefix, path }, floor] = [parent, Math.max(...byDuration) - MARGIN];
    const stalled = path?.end === frame ? path.stalled + 1 : 1;
    const child =
      label === blank
        ? prefix
        : (prefix.children.get(label) ?? { label, parent: prefix, context, children: new Map() });
    if (label !== blank) prefix.children.set(label, child);
    for (const [index, duration] of durations.entries()) {
      if (byDuration[index] < floor) continue;
      const end = frame + Math.max(duration, Number(label === blank || stalled >= maxTokensPerFrame));
      const emission = { label, start: frame, end, probability: Math.exp(logProbability) };
      const longer = label === blank ? path : { ...emission, before: path, stalled: end > frame ? 0 : stalled };
      yield [end, { prefix: child, path: longer, score: extension.score + byDuration[index] }];
    }
  }
}

/** Sums the probabilities of two paths with the same tokens, and keeps the likelier one's times. */
function merge(hypotheses: Map<Node, Hypothesis>, added: Hypothesis): void {
  const known = hypotheses.get(added.prefix);
  const [better, worse] = known && known.score >= added.score ? [known, added] : [added, known];
  const score = better.score + (worse ? Math.log1p(Math.exp(worse.score - better.score)) : 0);
  hypotheses.set(added.prefix, { ...better, score });
}

function emissionsOf(last: Path | undefined): Emission[] {
  const emissions: Emission[] = [];
  for (let path = last; path; path = path.before) emissions.push(path);
  return emissions.reverse();
}
