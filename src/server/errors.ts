import { type ErrorCode, OssicleError } from "../core/errors.js";

/** An error that a client is told, in OpenAI's shape. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    /** The field that is at fault. */
    readonly param: string | null = null,
  ) {
    super(message);
  }

  toJSON(): { message: string; type: string; param: string | null; code: string } {
    const { status, message, param, code } = this;
    const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
    return { message, type, param, code };
  }
}

/** The errors that a request can cause, with their statuses and fields. 499 is nginx's for a client that has left. */
const CAUSED_BY_REQUEST: Partial<Record<ErrorCode, [status: number, param?: string]>> = {
  BAD_AUDIO: [400, "file"],
  BAD_TEXT: [400, "text"],
  INVALID_ARGUMENT: [400],
  UNSUPPORTED_MODEL: [400],
  CANCELLED: [499],
};

/** Any other error may name the server's files, so it goes to `onFault` and not to the client. */
export function toApiError(error: unknown, onFault: (error: unknown) => void): ApiError {
  if (error instanceof ApiError) return error;
  const known = error instanceof OssicleError && CAUSED_BY_REQUEST[error.code];
  if (known) return new ApiError(known[0], error.code.toLowerCase(), error.message, known[1]);
  onFault(error);
  return new ApiError(500, "server_error", "The server failed. Its log has the cause.");
}

export const invalidField = (param: string, expected: string): ApiError =>
  new ApiError(400, "invalid_value", `${param} must be ${expected}.`, param);

export const tooLong = (maxSeconds: number): ApiError =>
  new ApiError(413, "audio_too_long", `The audio is longer than this server's limit of ${maxSeconds} s.`, "file");

export const shuttingDown = (): ApiError =>
  new ApiError(503, "shutting_down", "The server is shutting down. Try again.");
