import { isPlainObject } from "../core/checks.js";
import { OssicleError } from "../core/errors.js";
import type { Steps } from "../core/steps.js";

/** What a handle keeps alive. */
export abstract class Resources {
  /** The owning scope and the handle's index in it. Without one, nothing here keeps the handle from being collected. */
  scope: Owned[] | undefined;
  index = 0;

  abstract release(): void;
}

interface Owned {
  readonly references: Resources;
}

/** Frees what a program leaks outside any scope. It never runs during a synchronous loop, so it is only a fallback. */
const finalizer = new FinalizationRegistry<Resources>((resources) => resources.release());

/** Registering a finalizer costs more than a small operation, so it waits for a microtask. Few handles last so long. */
const unscoped: Owned[] = [];
let isSweepDue = false;
let innermost = unscoped;

/** Gives a handle to a scope. */
export function adopt(handle: Owned, owner = innermost): void {
  handle.references.scope = owner;
  handle.references.index = owner.push(handle) - 1;
  if (owner !== unscoped || isSweepDue) return;
  isSweepDue = true;
  queueMicrotask(sweep);
}

/** Removes a handle from its scope, or from the finalizer. */
export function disown({ references }: Owned): void {
  const { scope: owner, index } = references;
  if (!owner) {
    finalizer.unregister(references);
    return;
  }
  const last = owner.pop() as Owned;
  if (index < owner.length) owner[index] = last;
  last.references.index = index;
  references.scope = undefined;
}

/**
 * Runs `body` and frees every tensor made inside it, except those that it returns (also within arrays and plain
 * objects) or passes to `keep`. Returned tensors pass to the enclosing scope.
 *
 * @example
 * const x = tensor([3, 4]);
 * scope(() => x.mul(x).sum()); // 25
 */
export function scope<Result>(body: () => Result): Result {
  const owned: Owned[] = [];
  let result: Result | undefined;
  try {
    result = synchronous("scope", within(owned, body));
    return result;
  } finally {
    close(owned, result);
  }
}

/** `scope` for a computation that yields. What other work makes between its steps is not in it. */
export function* scopedSteps<Result>(body: () => Steps<Result>): Steps<Result> {
  const owned: Owned[] = [];
  const steps = within(owned, body);
  let step: IteratorResult<void, Result> | undefined;
  try {
    for (;;) {
      step = within(owned, () => steps.next());
      if (step.done) return step.value;
      yield;
    }
  } finally {
    within(owned, () => steps.return(undefined as never));
    close(owned, step?.value);
  }
}

function within<Result>(owned: Owned[], body: () => Result): Result {
  const outer = innermost;
  innermost = owned;
  try {
    return body();
  } finally {
    innermost = outer;
  }
}

function close(owned: Owned[], result: unknown): void {
  eachHandle(result, (handle) => handle.references.scope === owned && move(handle, innermost));
  for (const { references } of owned) {
    references.scope = undefined;
    references.release();
  }
}

/**
 * Takes a tensor, or those within arrays and plain objects, out of every scope. It then lives until it is disposed.
 *
 * @example
 * const history = [];
 * scope(() => void history.push(keep(ones([2]))));
 * history[0]; // [1, 1]
 */
export function keep<Value>(value: Value): Value {
  eachHandle(value, (handle) => handle.references.scope && move(handle, unscoped));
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

/** An array or a plain object. */
export function isContainer(value: unknown): value is object {
  return Array.isArray(value) || isPlainObject(value);
}

function move(handle: Owned, owner: Owned[]): void {
  disown(handle);
  adopt(handle, owner);
}

function sweep(): void {
  isSweepDue = false;
  for (const handle of unscoped.splice(0)) {
    handle.references.scope = undefined;
    finalizer.register(handle, handle.references, handle.references);
  }
}

/** Visits the handles in `value`, looking inside arrays and plain objects. */
function eachHandle(value: unknown, visit: (handle: Owned) => void, seen?: Set<object>): void {
  if (typeof value !== "object" || value === null || seen?.has(value)) return;
  if ((value as Partial<Owned>).references instanceof Resources) {
    visit(value as Owned);
  } else if (isContainer(value)) {
    const containers = (seen ?? new Set()).add(value);
    for (const item of Object.values(value)) eachHandle(item, visit, containers);
  }
}
