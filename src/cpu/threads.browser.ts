export const coreCount = (): number => navigator.hardwareConcurrency;

/** A page's main thread may spin, but `Atomics.wait` throws there. */
export const MAY_WAIT: boolean = typeof document === "undefined";

/** The worker starts once this thread yields. Until then, or if it cannot start, the other threads do its share. */
export function startPoolWorker(data: unknown): void {
  // Bundlers find a worker by this exact form.
  const worker = new Worker(new URL("./pool-worker.js", import.meta.url), { type: "module" });
  worker.onerror = (event) => {
    // Otherwise the error would propagate to the engine's worker and stop that too.
    event.preventDefault();
    console.warn(`An Ossicle worker thread stopped: ${event.message ?? "its script did not load"}`);
  };
  worker.postMessage(data);
}

export function runPoolWorker<Data>(serve: (data: Data) => void): void {
  self.onmessage = ({ data }) => {
    serve(data);
    self.close();
  };
}
