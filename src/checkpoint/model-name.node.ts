/** A model's name as the engine's worker resolves it. Threads share the working directory, so it needs no change. */
export function fullName(model: string): string {
  return model;
}
