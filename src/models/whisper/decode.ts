/** Decodes one window with Whisper's temperature fallback, and a beam search between greedy decoding and sampling. */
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
  /** The previous-text prompt, which conditions the decoder. */
  readonly context: readonly number[];
  /** The start-of-transcript sequence: the tokens for the start, the language and the task. */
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
/** Below this mean log probability, a beam search is tried. It gains more in other languages than in English. */
const BEAM_THRESHOLD = { english: -0.25, others: -0.1 };
/** A shorter text gains little from a beam, so its threshold is lowered in proportion. */
const FEW_TOKENS = 16;
/** The beam's text has at least this share of the greedy text's tokens, less a few. */
const [MIN_BEAM_SHARE, SPARE_TOKENS] = [0.9, 4];
/** These three are the defaults of OpenAI's Whisper. */
const TEMPERATURES = [0.2, 0.4, 0.6, 0.8, 1];
const MIN_MEAN_LOG_PROBABILITY = -1;
const MAX_COMPRESSION_RATIO = 2.4;
/** More than any writing system needs. It ends a repetition loop early in a short passage. */
const MAX_TOKENS = { base: 20, perSecond: 30 };

/** The options of one decoding attempt. */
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
  const beamThreshold =
    BEAM_THRESHOLD[options.isEnglish ? "english" : "others"] * Math.max(FEW_TOKENS / (best.tokens.length + 1), 1);
  if (options.beam === undefined) await retryBelow(beamThreshold, { beam: FALLBACK_BEAM, minTokens });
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
  using first = suppressionMask(model, generation.suppressedAtStart);
  using early = suppressionMask(model, [generation.end]);
  using late = suppressionMask(model, []);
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
    isLooping: (await compressionRatio(tokenizer.decode(tokens))) > MAX_COMPRESSION_RATIO,
  };
}

/** A logit filter, as an additive mask: suppresses `tokens`, the config's `suppress_tokens`, and control tokens. */
function suppressionMask({ config, generation, device }: WhisperModel, tokens: readonly number[]): Tensor {
  const bias = new Float32Array(config.vocab_size).fill(-Infinity, generation.end + 1);
  for (const token of [...tokens, ...generation.suppressed]) bias[token] = -Infinity;
  return tensor(bias, { device });
}

async function compressionRatio(text: string): Promise<number> {
  const plain = new Blob([text]);
  const packed = await new Response(plain.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  return plain.size / packed.byteLength;
}
