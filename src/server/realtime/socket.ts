/** Carries a session over a WebSocket: in order, with backpressure, and within the server's limits. */
import type { WebSocket } from "ws";
import { ApiError, shuttingDown, toApiError } from "../errors.js";
import type { Service } from "../service.js";
import { parseEvent, parseJson } from "./client-events.js";
import { newId, type Send } from "./items.js";
import { type Handshake, Session } from "./session.js";

const CLOSE_CODES = { goingAway: 1001, policy: 1008, fault: 1011 };
/** A client that leaves this much unread is dropped. */
const MAX_UNSENT_BYTES = 2 ** 23;
/** 17 minutes of audio. Past that the socket is not read, and so pings wait too. */
const MAX_WAITING_BYTES = 2 ** 26;
/** What a waiting message is taken to cost besides its bytes. */
const MESSAGE_OVERHEAD_BYTES = 1024;

export function serveSocket(socket: WebSocket, service: Service, handshake: Handshake): void {
  const { settings, stopping, onFault } = service;
  const leave = service.sessions.enter();
  let [last, waitingBytes, isEnding] = [Promise.resolve(), 0, false];

  const send: Send = (type, fields) => {
    if (socket.bufferedAmount > MAX_UNSENT_BYTES) socket.terminate();
    else socket.send(JSON.stringify({ type, event_id: newId("event"), ...fields }));
  };
  function sendError(error: unknown, cause?: unknown): void {
    const event_id = typeof cause === "string" ? cause : null;
    send("error", { error: { ...toApiError(error, onFault).toJSON(), event_id } });
  }

  function inTurn(work: () => Promise<void>, messageBytes = 0): void {
    const bytes = messageBytes + MESSAGE_OVERHEAD_BYTES;
    waitingBytes += bytes;
    if (waitingBytes > MAX_WAITING_BYTES) socket.pause();
    last = last.then(async () => {
      if (socket.readyState === socket.OPEN) await work().catch(sendError);
      waitingBytes -= bytes;
      if (waitingBytes <= MAX_WAITING_BYTES) socket.resume();
      idleTimer.refresh();
    });
  }

  /** What has been said is still transcribed. */
  function end(reason: unknown): void {
    if (isEnding) return;
    isEnding = true;
    inTurn(async () => {
      const error = toApiError(reason, onFault);
      await session.flush();
      sendError(error);
      socket.close(
        error.status === 503 ? CLOSE_CODES.goingAway : error.status >= 500 ? CLOSE_CODES.fault : CLOSE_CODES.policy,
      );
    });
  }

  const session = new Session(service, handshake, send, end);
  const onIdle = (): unknown =>
    waitingBytes === 0 &&
    end(new ApiError(408, "session_timeout", `The session sent nothing for ${settings.idleSeconds} s.`));
  const idleTimer = setTimeout(onIdle, settings.idleSeconds * 1000).unref();
  const onStopping = (): void => end(shuttingDown());
  stopping.addEventListener("abort", onStopping);

  socket.on("ping", () => idleTimer.refresh());
  socket.on("message", (message: Buffer) => {
    if (isEnding) return;
    inTurn(async () => {
      const json = parseJson(String(message));
      try {
        await session.handle(parseEvent(json));
      } catch (error) {
        sendError(error, Object(json).event_id);
      }
    }, message.length);
  });
  socket.once("close", () => {
    clearTimeout(idleTimer);
    stopping.removeEventListener("abort", onStopping);
    session[Symbol.dispose]();
    leave();
  });
}
