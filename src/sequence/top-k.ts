/** Top-k and top-p filtering by one pass of radix select, without sorting the row. */

export type Cutoff = { readonly count: number } | { readonly mass: number };

/** The leading bits of a probability give its bucket, and order it as its value does. */
const BUCKET_SHIFT = 19;
const buckets = new Float64Array((0x3f800000 >>> BUCKET_SHIFT) + 1);

/** Zeroes all but the fewest of the largest weights, none above 1, that reach `cutoff`. Ties go to the lower index. */
export function keepLikeliest(weights: Float32Array, cutoff: Cutoff): void {
  const bits = new Int32Array(weights.buffer, weights.byteOffset, weights.length);
  const isCount = "count" in cutoff;
  buckets.fill(0);
  for (let index = 0; index < weights.length; index++)
    buckets[bits[index] >>> BUCKET_SHIFT] += isCount ? 1 : weights[index];

  let missing = isCount ? cutoff.count : cutoff.mass * buckets.reduce((total, amount) => total + amount);
  let boundary = buckets.length - 1;
  while (boundary > 0 && buckets[boundary] < missing) missing -= buckets[boundary--];

  // Only the bucket that holds the cutoff needs sorting.
  const undecided: number[] = [];
  for (let index = 0; index < weights.length; index++) {
    const distance = (bits[index] >>> BUCKET_SHIFT) - boundary;
    if (distance === 0) undecided.push(index);
    // A mask, since a branch here would be mispredicted half the time.
    bits[index] &= ~(distance >> 31);
  }
  for (const index of undecided.sort((a, b) => weights[b] - weights[a])) {
    if (missing <= 0) weights[index] = 0;
    missing -= isCount ? 1 : weights[index];
  }
}
