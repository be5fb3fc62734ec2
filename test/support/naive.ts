/** Tensors done the slow and obvious way, to compare with. */
import fc from "fast-check";

export const count = (shape) => shape.reduce((a, b) => a * b, 1);

export const positionsIn = (shape) =>
  shape.reduce((all, size) => all.flatMap((head) => Array.from({ length: size }, (_, i) => [...head, i])), [[]]);

/** A naive tensor is a shape and a function from a position to its element, which is all that a view may depend on. */
export const elementsOf = ({ shape, at }) => positionsIn(shape).map(at);

export function fromElements(shape, elements) {
  return { shape, at: (position) => elements[position.reduce((flat, index, axis) => flat * shape[axis] + index, 0)] };
}

/** The rows along an axis, in the order of the other axes. */
export function linesOf({ shape, at }, axis) {
  return positionsIn(shape.with(axis, 1)).map((p) =>
    Array.from({ length: shape[axis] }, (_, i) => at(p.with(axis, i))),
  );
}

// Each step takes a tensor, its naive twin and some random numbers, and gives the next pair.

export function permute(x, { shape, at }, picks) {
  const axes = [...shape.keys()].sort((a, b) => picks[a] - picks[b]);
  const twin = { shape: axes.map((axis) => shape[axis]), at: (p) => at(shape.map((_, axis) => p[axes.indexOf(axis)])) };
  return [x.permute(axes), twin];
}

export function slice(x, { shape, at }, [a, b, c]) {
  const [axis, step] = [a % shape.length, [1, 2, -1, -2][c % 4]];
  const start = b % shape[axis];
  const length = Math.ceil((step > 0 ? shape[axis] - start : start + 1) / Math.abs(step));
  const twin = { shape: shape.with(axis, length), at: (p) => at(p.with(axis, start + p[axis] * step)) };
  return [x.slice(...new Array(axis).fill(null), [start, null, step]), twin];
}

export function expand(x, { shape, at }, [a]) {
  if (shape.length > 3) return [x.slice(-1), { shape: shape.slice(1), at: (p) => at([shape[0] - 1, ...p]) }];
  const axis = a % shape.length;
  const expanded = shape.toSpliced(axis, 0, 2);
  return [x.unsqueeze(axis).expand(expanded), { shape: expanded, at: (p) => at(p.toSpliced(axis, 1)) }];
}

export function reshape(x, twin, [a]) {
  const total = count(twin.shape);
  const divisors = Array.from({ length: total }, (_, index) => index + 1).filter((size) => total % size === 0);
  const rows = divisors[a % divisors.length];
  return [x.reshape([rows, -1]), fromElements([rows, total / rows], elementsOf(twin))];
}

export const picks = fc.array(fc.nat(1000), { minLength: 4, maxLength: 4 });

export const chainsOf = (steps, maxLength) => fc.array(fc.tuple(fc.constantFrom(...steps), picks), { maxLength });

export const follow = (chain, x, twin) =>
  chain.reduce(([view, naive], [step, numbers]) => step(view, naive, numbers), [x, twin]);
