import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { Admission } from "./admission.js";
import type { Metrics } from "./metrics.js";
import type { ServerSettings } from "./options.js";
import type { ServedModels } from "./served-models.js";

export type NodeEnv = { Bindings: HttpBindings };
export type RequestContext = Context<NodeEnv>;

/** What the routes share. Nothing in it outlives a request but counts. */
export interface Service {
  readonly settings: ServerSettings;
  readonly models: ServedModels;
  readonly metrics: Metrics;
  readonly requests: Admission;
  readonly sessions: Admission;
  /** Aborted once the server takes no more work. */
  readonly stopping: AbortSignal;
  /** Gets the errors that are the server's own. */
  onFault(error: unknown): void;
}
