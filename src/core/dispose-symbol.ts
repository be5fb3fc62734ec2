/**
 * Safari has no `Symbol.dispose`. This is the stand-in that esbuild and Babel give to `using`, so their code agrees.
 */
(Symbol as { dispose?: symbol }).dispose ??= Symbol.for("Symbol.dispose");

export {};
