/** The routes, and what every request passes through. */
import { upgradeWebSocket } from "@hono/node-server";
import { Hono, type MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { WebSocket } from "ws";
import { alignments, transcriptions } from "./audio-routes.js";
import { ApiError, shuttingDown, toApiError } from "./errors.js";
import { checkClient, checkOrigin } from "./guards.js";
import { serveSocket } from "./realtime/socket.js";
import type { NodeEnv, Service } from "./service.js";

const RETRY_SECONDS = 1;

export function createApp(service: Service): Hono<NodeEnv> {
  const { settings, models, metrics, requests, sessions, stopping } = service;
  const app = new Hono<NodeEnv>();
  const modelOf = (id: string): object => ({ id, object: "model", created: models.created, owned_by: "ossicle" });

  app.use(measured(app, service), checkOrigin(settings));
  app.use(cors({ origin: (origin) => origin, exposeHeaders: ["retry-after", "ossicle-warnings"] }));
  app.get("/health", (context) => {
    if (stopping.aborted) throw shuttingDown();
    return context.json({ status: "ok" });
  });
  app.use(checkClient(settings));
  app.get("/metrics", (context) =>
    context.body(metrics.render(requests.count, sessions.count), 200, { "content-type": "text/plain; version=0.0.4" }),
  );
  app.get("/v1/models", (context) => context.json({ object: "list", data: models.ids.map(modelOf) }));
  app.get("/v1/models/:id{.+}", (context) => {
    const id = context.req.param("id");
    models.named(id);
    return context.json(modelOf(id));
  });
  app.post("/v1/audio/transcriptions", admitted(service), (context) => transcriptions(context, service, "transcribe"));
  app.post("/v1/audio/translations", admitted(service), (context) => transcriptions(context, service, "translate"));
  app.post("/v1/audio/alignments", admitted(service), (context) => alignments(context, service));
  app.get(
    "/v1/realtime",
    upgradeWebSocket(({ req: request }) => {
      const [model, isBeta] = [request.query("model"), request.header("openai-beta") !== undefined];
      models.named(model);
      sessions.check();
      return { onOpen: (_, { raw }) => serveSocket(raw as WebSocket, service, { model, isBeta }) };
    }),
    () => {
      throw new ApiError(
        426,
        "upgrade_required",
        "This route is a WebSocket. A proxy must pass on the Upgrade header.",
      );
    },
  );

  app.notFound(({ req: request }) => {
    throw new ApiError(404, "unknown_url", `There is no ${request.method} ${request.path}. The base URL ends in /v1.`);
  });
  app.onError((thrown, context) => {
    const error = toApiError(thrown, service.onFault);
    if (error.status === 429 || error.status === 503) context.header("retry-after", String(RETRY_SECONDS));
    return context.json({ error }, error.status as ContentfulStatusCode);
  });
  return app;
}

/** A request holds its place until its answer is sent, or its client has left or stopped reading. */
function admitted({ requests, settings }: Service): MiddlewareHandler<NodeEnv> {
  return async ({ env: { outgoing } }, next) => {
    requests.check();
    outgoing.once("close", requests.enter());
    await next();
    // An answer that streams may be quiet for long, so only one that has bytes waiting can stall.
    outgoing.setTimeout(settings.idleSeconds * 1000, () => outgoing.writableLength > 0 && outgoing.destroy());
  };
}

function measured(app: Hono<NodeEnv>, { metrics }: Service): MiddlewareHandler<NodeEnv> {
  return ({ env: { outgoing }, req: { path } }, next) => {
    const [start, route] = [performance.now(), app.routes.find((each) => each.path === path)?.path ?? "other"];
    // A WebSocket's handshake has no response object.
    outgoing?.once("close", () =>
      metrics.countRequest(
        route,
        outgoing.writableFinished ? outgoing.statusCode : 499,
        (performance.now() - start) / 1000,
      ),
    );
    return next();
  };
}
