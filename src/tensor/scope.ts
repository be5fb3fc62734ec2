import { OssicleError } from "../core/errors.js";
import { isPlainObject } from "../core/plain-object.js";

/** What a handle keeps alive. It must not refer back to the handle, or the backstop below could never run. */
export interface Holdings {
  release(): void;
}

type Scope = Map<object, Holdings>;

const scopes: Scope[] = [];

/** Frees what a program forgot outside any scope. It never runs during a synchronous loop, so it is only a backstop. */
const backstop = new FinalizationRegistry<Holdings>((holdings) => holdings.release());

/** Gives a new handle to the innermost scope. */
export function adopt(handle: object, holdings: Holdings): void {
  if (scopes.length > 0) scopes[scopes.length - 1].set(handle, holdings);
  else backstop.register(handle, holdings, holdings);
}

/** Forgets a handle that was disposed. */
export function abandon(handle: object, holdings: Holdings): void {
  if (!takeFromScopes(handle)) backstop.unregister(holdings);
}

/**
 * Runs `body` and frees every tensor made inside it, except those that it returns (also within arrays and plain
 * objects) or passes to `keep`. Returned tensors pass to the enclosing scope.
 *
 * @example
 * const total = scope(() => x.mul(x).sum()); // the squares are freed
 */
export function scope<Result>(body: () => Result): Result {
  const owned: Scope = new Map();
  let result: Result | undefined;
  scopes.push(owned);
  try {
    result = synchronous("scope", body());
    return result;
  } finally {
    scopes.pop();
    eachObject(result, (handle) => {
      const holdings = owned.get(handle);
      if (holdings && owned.delete(handle)) adopt(handle, holdings);
    });
    for (const holdings of owned.values()) holdings.release();
  }
}

/**
 * Takes a tensor, or those within arrays and plain objects, out of every scope. It then lives until it is disposed.
 *
 * @example
 * scope(() => { best = keep(x.add(1)); });
 */
export function keep<Value>(value: Value): Value {
  eachObject(value, (handle) => {
    const holdings = takeFromScopes(handle);
    if (holdings) backstop.register(handle, holdings, holdings);
  });
  return value;
}

/** Refuses a promise: the code after its first `await` would run outside the block that it was written in. */
export function synchronous<Result>(operation: string, result: Result): Result {
  if (!(result instanceof Promise)) return result;
  // Its tensors are about to be freed, and this error already tells why it will then fail.
  result.catch(() => {});
  throw new OssicleError(
    "INVALID_ARGUMENT",
    `${operation}: the function returned a promise, but must be synchronous. Await outside it.`,
  );
}

function takeFromScopes(handle: object): Holdings | undefined {
  const owner = scopes.findLast((candidate) => candidate.has(handle));
  const holdings = owner?.get(handle);
  owner?.delete(handle);
  return holdings;
}

/** An array or a plain object. */
export function isContainer(value: unknown): value is object {
  return Array.isArray(value) || isPlainObject(value);
}

/** Visits the class instances in `value`, looking inside arrays and plain objects. */
function eachObject(value: unknown, visit: (instance: object) => void, seen?: Set<object>): void {
  if (typeof value !== "object" || value === null || seen?.has(value)) return;
  if (isContainer(value)) {
    const containers = (seen ?? new Set()).add(value);
    for (const item of Object.values(value)) eachObject(item, visit, containers);
  } else {
    visit(value);
  }
}
