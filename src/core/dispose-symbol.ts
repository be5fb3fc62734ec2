/** Safari has no `Symbol.dispose`. This is the fallback that esbuild and Babel use for `using`, so they all agree. */
(Symbol as { dispose?: symbol }).dispose ??= Symbol.for("Symbol.dispose");

export {};
