/** The tokens of one window: greedy, by beam search where that is unsure, and sampled if they loop or score badly. */
import { beamSearch } from "../../sequence/beam-search.js";
import { generate } from "../../sequence/generate.js";
import type { Sequence, Step } from "../../sequence/stepping.js";
import { tensor } from "../../tensor/create.js";
import { Generator } from "../../tensor/random.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { WhisperModel } from "./load.js";
import type { DecoderSession } from "./session.js";

export interface DecodeOptions {
  /** The tokens of a text that the speech seems to follow. */
  readonly context: readonly number[];
  /** The tokens for the start, the language and the task. */
  readonly task: readonly number[];
  readonly seconds: number;
  /** By default there is a beam only as a fallback. */
  readonly beam?: number;
  readonly fallback: boolean;
  readonly isEnglish?: boolean;
  readonly seed: number;
  readonly signal?: AbortSignal;
}

export interface DecodeResult {
  /** Without the end token. */
  readonly tokens: number[];
  readonly probabilities: number[];
  readonly meanLogProbability: number;
  readonly isLooping: boolean;
}

const FALLBACK_BEAM = 5;
/** Greedy text is unsure below this log probability a token. A beam gains more in other languages than in English. */
const MIN_SURE = { english: -0.25, others: -0.1 };
/** These leave a beam nothing to find. */
const FEW_TOKENS = 16;
/** Its text has at least this share of the greedy text's tokens, less a few. */
const [MIN_BEAM_SHARE, SPARE_TOKENS] = [0.9, 4];
/** These three are those that Whisper's authors chose. */
const TEMPERATURES = [0.2, 0.4, 0.6, 0.8, 1];
const MIN_MEAN_LOG_PROBABILITY = -1;
const MAX_COMPRESSION = 2.4;
/** More than any script needs. It cuts a loop in a short passage short. */
const MAX_TOKENS = { base: 20, perSecond: 30 };

/** One way to search. */
interface Search extends DecodeOptions {
  readonly minTokens?: number;
  readonly sampling?: { readonly temperature: number; readonly generator: Generator };
}

export async function decodeWindow(
  model: WhisperModel,
  session: DecoderSession,
  options: DecodeOptions,
): Promise<DecodeResult> {
  let best = await search(model, session, options);
  if (!options.fallback) return best;

  async function retryBelow(min: number, changes: Partial<Search>): Promise<void> {
    if (!best.isLooping && best.meanLogProbability >= min) return;
    const other = await search(model, session, { ...options, ...changes });
    const isBetter =
      other.isLooping === best.isLooping ? other.meanLogProbability > best.meanLogProbability : best.isLooping;
    if (isBetter) best = other;
  }

  // A beam would otherwise raise its score by ending the text before its hardest part.
  const minTokens = best.isLooping ? 0 : Math.floor(MIN_BEAM_SHARE * best.tokens.length) - SPARE_TOKENS;
  const minSure =
    MIN_SURE[options.isEnglish ? "english" : "others"] * Math.max(FEW_TOKENS / (best.tokens.length + 1), 1);
  if (options.beam === undefined) await retryBelow(minSure, { beam: FALLBACK_BEAM, minTokens });
  const generator = new Generator(options.seed);
  // Without the context, which may be what it is repeating.
  for (const temperature of TEMPERATURES)
    await retryBelow(MIN_MEAN_LOG_PROBABILITY, { context: [], sampling: { temperature, generator } });
  return best;
}

async function search(
  model: WhisperModel,
  session: DecoderSession,
  { context, task, seconds, beam = 1, minTokens = 0, sampling, signal }: Search,
): Promise<DecodeResult> {
  const { generation, config, tokenizer } = model;
  const prompt = [...context, ...task, generation.noTimestamps];
  const maxTokens = Math.min(
    config.max_target_positions - prompt.length - 1,
    MAX_TOKENS.base + Math.ceil(MAX_TOKENS.perSecond * seconds),
  );
  const next = session.stepFrom(prompt, maxTokens);
  using first = suppressing(model, generation.suppressedAtStart);
  using early = suppressing(model, [generation.end]);
  using late = suppressing(model, []);
  const step: Step = (last, state) =>
    scope(() => next(last, state).add(state.index === 0 ? first : state.index < minTokens ? early : late));

  const limits = { start: generation.start, maxTokens, endTokens: [generation.end], signal };
  const [found]: Sequence[] =
    !sampling && beam > 1
      ? (await beamSearch(step, { ...limits, beam }))[0]
      : await generate(step, { ...limits, temperature: 0, ...sampling });
  const tokens = found.tokens.filter((token) => token !== generation.end);
  return {
    tokens,
    probabilities: found.logProbabilities.map(Math.exp),
    meanLogProbability: found.logProbability / found.tokens.length,
    isLooping: (await compressionOf(tokenizer.decode(tokens))) > MAX_COMPRESSION,
  };
}

/** Added to the logits, it filters out these tokens, those that the model never writes, and control tokens. */
function suppressing({ config, generation, device }: WhisperModel, tokens: readonly number[]): Tensor {
  const bias = new Float32Array(config.vocab_size).fill(-Infinity, generation.end + 1);
  for (const token of [...tokens, ...generation.suppressed]) bias[token] = -Infinity;
  return tensor(bias, { device });
}

async function compressionOf(text: string): Promise<number> {
  const plain = new Blob([text]);
  const packed = await new Response(plain.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  return plain.size / packed.byteLength;
}
