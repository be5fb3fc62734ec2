import { checkOptions } from "../core/checks.js";
import { indicesFrom } from "../tensor/create.js";
import { Generator } from "../tensor/random.js";
import { scope } from "../tensor/scope.js";
import { checkedLogSoftmax } from "./log-softmax.js";
import { checkSampling, SAMPLING_OPTIONS, type SamplingOptions, sample } from "./sample.js";
import { checkStepping, type Sequence, STEP_OPTIONS, type Step, type StepOptions, takeStep } from "./stepping.js";

/** The options of `generate`. */
export type GenerateOptions = StepOptions & SamplingOptions;

/**
 * Samples a sequence for each start token, giving each token back to `step`. An item that has ended keeps its row, and
 * what the step gives for that row is ignored.
 *
 * @example
 * const countUp = (tokens) => eye(4).indexSelect(0, tokens.add(1));
 * const [{ tokens }] = await generate(countUp, { start: 0, maxTokens: 9, endTokens: [3], temperature: 0 });
 * tokens; // [1, 2, 3]
 */
export async function generate(step: Step, options: GenerateOptions): Promise<Sequence[]> {
  checkOptions("generate", options, [...STEP_OPTIONS, ...SAMPLING_OPTIONS]);
  const starts = checkStepping("generate", step, options);
  checkSampling("generate", options);
  const { maxTokens, endTokens = [], signal, temperature, topK, topP, seed } = options;
  const generator = seed === undefined ? options.generator : new Generator(seed);
  const results = starts.map((): Sequence => ({ tokens: [], logProbabilities: [], logProbability: 0 }));
  const parents = [...starts.keys()];

  let open = parents;
  for (let index = 0; index < maxTokens && open.length > 0; index++) {
    const sequences = results.map(({ tokens }) => [...tokens]);
    const last = sequences.map((tokens, row) => tokens.at(-1) ?? starts[row]);
    using logits = await takeStep("generate", step, last, { index, parents, sequences }, signal);
    const [tokens, scores] = scope(() => {
      const rows = logits.detach().indexSelect(0, indicesFrom("generate", open));
      const logProbabilities = checkedLogSoftmax("generate", rows);
      const drawn = sample(rows, { temperature, topK, topP, generator });
      return [drawn.data(), logProbabilities.gather(1, drawn.unsqueeze(1)).data()];
    });
    open.forEach((row, position) => {
      results[row].tokens.push(tokens[position]);
      results[row].logProbabilities.push(scores[position]);
      results[row].logProbability += scores[position];
    });
    open = open.filter((_, position) => !endTokens.includes(tokens[position]));
  }
  return results;
}
