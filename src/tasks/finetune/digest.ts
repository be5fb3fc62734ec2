/** A short text that tells samples, or any plain data, from others. */
export async function digestOf(value: unknown): Promise<string> {
  const bytes = value instanceof Float32Array ? value : new TextEncoder().encode(JSON.stringify(value));
  return btoa(String.fromCharCode(...new Uint8Array(await crypto.subtle.digest("SHA-256", bytes as BufferSource))));
}
