/**
 * Frame-synchronous beam search over tokens and durations, with shallow fusion. A hypothesis waits at the frame that its
 * last duration leads to, where those with the same tokens are merged.
 */
import { maxBy } from "../core/arrays.js";
import type { Bias, Context } from "../ctc/beam/bias.js";
import type { Emission, Prefix, Scores, Search, Transducer } from "./transducer.js";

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
  /** The log probability, plus the bias. */
  readonly score: number;
}

/** The beam threshold, in log probability below the best. */
const MARGIN = 5;
/** A hotword's tokens may rank far below the likeliest. */
const CANDIDATES_WITH_BIAS = 48;

export function beamSearch(transducer: Transducer, beam: number, bias: Bias | undefined): Search {
  const { blank, durations, maxTokensPerFrame } = transducer;

  function* extensions(
    hypothesis: Hypothesis,
    scores: Scores,
    frame: number,
    floor: number,
  ): Generator<[number, Hypothesis]> {
    const { prefix, path } = hypothesis;
    const stalled = path?.end === frame ? path.stalled : 0;
    for (const [rank, label] of scores.labels.entries()) {
      const context = label === blank ? prefix.context : prefix.context && bias?.after(prefix.context, label);
      const withToken = hypothesis.score + scores.byRank[rank] + (context?.bias ?? 0) - (prefix.context?.bias ?? 0);
      for (const [index, duration] of durations.entries()) {
        const score = withToken + scores.byDuration[index];
        if (score < floor) continue;
        const end = frame + Math.max(duration, Number(label === blank || stalled + 1 >= maxTokensPerFrame));
        if (label === blank) {
          yield [end, { prefix, path, score }];
          continue;
        }
        const child = prefix.children.get(label) ?? { label, parent: prefix, context, children: new Map() };
        prefix.children.set(label, child);
        const probability = Math.exp(scores.byRank[rank]);
        const emission = {
          label,
          start: frame,
          end,
          probability,
          before: path,
          stalled: end > frame ? 0 : stalled + 1,
        };
        yield [end, { prefix: child, path: emission, score }];
      }
    }
  }

  return {
    candidates: bias ? Math.max(beam, CANDIDATES_WITH_BIAS) : beam,
    *run(frameCount) {
      const waiting = Array.from({ length: frameCount + 1 }, () => new Map<Node, Hypothesis>());
      const root = { label: blank, context: bias?.initial, children: new Map() };
      waiting[0].set(root, { prefix: root, path: undefined, score: 0 });
      const reach = Math.max(...durations, 1);
      for (let frame = 0; frame < frameCount; ) {
        const rivals = waiting.slice(frame, frame + reach + 1).flatMap((each) => [...each.values()]);
        const floor = Math.max(...rivals.map(({ score }) => score)) - MARGIN;
        const active = [...waiting[frame].values()]
          .filter(({ score }) => score >= floor)
          .sort((a, b) => b.score - a.score)
          .slice(0, beam);
        waiting[frame].clear();
        if (active.length === 0) {
          frame++;
          continue;
        }
        const scores = yield active.map(({ prefix }) => ({ frame, prefix }));
        const best = Math.max(
          ...scores.map((each, row) => active[row].score + each.byRank[0] + Math.max(...each.byDuration)),
        );
        for (const [row, hypothesis] of active.entries()) {
          for (const [end, next] of extensions(hypothesis, scores[row], frame, best - MARGIN))
            merge(waiting[Math.min(end, frameCount)], next);
        }
      }
      const ending = ({ context }: Node): number => (bias && context ? bias.total(context) - context.bias : 0);
      return emissionsOf(maxBy(waiting[frameCount].values(), ({ score, prefix }) => score + ending(prefix)).path);
    },
  };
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
