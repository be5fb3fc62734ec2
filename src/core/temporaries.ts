import type { Storage } from "./storage.js";
import type { View } from "./view.js";

const held: Storage[] = [];

/** Makes a new view's storage last until the current operation ends. */
export function untilOperationEnds<Holder extends Pick<View, "storage">>(view: Holder): Holder {
  held.push(view.storage);
  return view;
}

export function releaseTemporaries(): void {
  while (held.length > 0) held.pop()?.release();
}
