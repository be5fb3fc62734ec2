/** Why threads cannot share memory here, if they cannot. */
export function whyNoSharing(): string | undefined {
  return undefined;
}

/** Zeroed bytes that reach another thread without a copy. */
export function sharedBuffer(byteLength: number): ArrayBufferLike {
  return new SharedArrayBuffer(byteLength);
}
