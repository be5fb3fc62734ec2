/** Teaches a one-layer transformer a sentence, letter by letter, and has it write that out with a key-value cache. */
import { AdamW, attention, crossEntropy, Embedding, KeyValueCache, LayerNorm, Linear, Module } from "ossicle/nn";
import { arange, manualSeed, noGrad, scope, type Tensor, tensor } from "ossicle/tensor";

const TEXT = "the smallest bones in the body carry every sound we hear";
const LETTERS = [...new Set(TEXT)];
const [WIDTH, HEADS] = [32, 4];

class Transformer extends Module {
  readonly letters = new Embedding(LETTERS.length, WIDTH);
  readonly positions = new Embedding(TEXT.length, WIDTH);
  readonly norm = new LayerNorm(WIDTH);
  readonly queryKeyValue = new Linear(WIDTH, 3 * WIDTH);
  readonly mix = new Linear(WIDTH, WIDTH);
  readonly head = new Linear(WIDTH, LETTERS.length);

  /** `[length]` letters to `[length, letters]` scores for the next. With a cache, they follow those that it holds. */
  forward(tokens: Tensor, cache?: KeyValueCache): Tensor {
    const [start, length] = [cache?.length ?? 0, tokens.size(0)];
    const x = this.letters.call(tokens).add(this.positions.call(arange(start, start + length, { dtype: "int32" })));
    const projected = this.queryKeyValue.call(this.norm.call(x)).reshape([length, 3, HEADS, -1]);
    const [query, key, value] = projected.permute([1, 2, 0, 3]).split(1); // Each [1, heads, length, width].
    const seen = cache?.append(key, value) ?? { key, value };
    const attended = attention(query, seen.key, seen.value, { causal: true }).transpose(1, 2).reshape(x.shape);
    return this.head.call(this.mix.call(attended, { activation: "gelu", residual: x }));
  }
}

const encode = (text: string): Tensor =>
  tensor(
    [...text].map((letter) => LETTERS.indexOf(letter)),
    { dtype: "int32" },
  );

manualSeed(1);
using model = new Transformer();
using optimiser = new AdamW(model.parameters(), { learningRate: 0.01 });
for (let step = 0; step < 100; step++) {
  scope(() => crossEntropy(model.call(encode(TEXT.slice(0, -1))), encode(TEXT.slice(1))).backward());
  optimiser.step();
  optimiser.zeroGrad();
}

using cache = new KeyValueCache({ batch: 1, heads: HEADS, capacity: TEXT.length, width: WIDTH / HEADS });
let written = TEXT[0];
while (written.length < TEXT.length) {
  written +=
    LETTERS[
      noGrad(() =>
        scope(() =>
          model
            .call(encode(written.slice(-1)), cache)
            .argmax()
            .item(),
        ),
      )
    ];
}
console.log(written);
