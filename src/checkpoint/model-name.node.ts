/** A model's name in a form that means the same to the engine. Threads share their working folder. */
export function fullName(model: string): string {
  return model;
}
