/** Finds the likeliest classes of a row without sorting it. */

export type Quota = { readonly count: number } | { readonly share: number };

/** The leading bits of a probability give its bucket, and order it as its value does. */
const BUCKET_SHIFT = 19;
const buckets = new Float64Array((0x3f800000 >>> BUCKET_SHIFT) + 1);

/** Sets to 0 all but the fewest of the largest weights, none above 1, that meet a quota. Ties go to the lower index. */
export function keepLikeliest(weights: Float32Array, quota: Quota): void {
  const bits = new Int32Array(weights.buffer, weights.byteOffset, weights.length);
  const isCount = "count" in quota;
  buckets.fill(0);
  for (let index = 0; index < weights.length; index++)
    buckets[bits[index] >>> BUCKET_SHIFT] += isCount ? 1 : weights[index];

  let missing = isCount ? quota.count : quota.share * buckets.reduce((total, amount) => total + amount);
  let boundary = buckets.length - 1;
  while (boundary > 0 && buckets[boundary] < missing) missing -= buckets[boundary--];

  // Only the bucket in which the quota is met needs its order.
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
