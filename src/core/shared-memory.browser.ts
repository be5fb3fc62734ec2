export function whyNoSharing(): string | undefined {
  if (crossOriginIsolated) return undefined;
  return (
    "The page is not cross-origin isolated. For threads, serve it over HTTPS with the headers " +
    '"Cross-Origin-Opener-Policy: same-origin" and "Cross-Origin-Embedder-Policy: require-corp".'
  );
}

/** Without isolation there is no `SharedArrayBuffer`, and the bytes are copied when they cross to another thread. */
export function sharedBuffer(byteLength: number): ArrayBufferLike {
  return crossOriginIsolated ? new SharedArrayBuffer(byteLength) : new ArrayBuffer(byteLength);
}
