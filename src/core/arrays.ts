/** Typed arrays of one kind, end to end, as a new array of that kind. */
export function joinArrays<Values extends Float32Array | Uint8Array>(
  Kind: new (length: number) => Values,
  pieces: readonly ArrayLike<number>[],
): Values {
  const joined = new Kind(pieces.reduce((total, piece) => total + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    joined.set(piece, offset);
    offset += piece.length;
  }
  return joined;
}

/** Of `length` places, for the first of which `isBefore` holds and for the rest not, how many come first. */
export function countBefore(length: number, isBefore: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
