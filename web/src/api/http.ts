import { connectionProblem, Problem, problemIn } from "./problem";

const CALL_TIMEOUT_MS = 30_000;

type Method = "GET" | "POST" | "DELETE";

/** The server takes the session cookie only with this header, which no other origin can add. */
export const WEB_HEADER = { "X-Sluice-Web": "1" };

/** Returns a successful response whose body is still unread, or throws a Problem. */
export async function exchange(request: Request, signal = request.signal): Promise<Response> {
  let response: Response;
  try {
    response = await fetch(request, { signal });
  } catch {
    if (signal.aborted) throw connectionProblem("connection_silent");
    throw connectionProblem(navigator.onLine ? "unreachable" : "offline");
  }
  if (response.ok) return response;
  throw problemIn(await response.json().catch(() => undefined)) ?? proxyProblem(response);
}

export function exchangeInTime(request: Request): Promise<Response> {
  return exchange(request, AbortSignal.any([request.signal, AbortSignal.timeout(CALL_TIMEOUT_MS)]));
}

export function send(method: Method, path: string, body: unknown, signal: AbortSignal): Promise<Response> {
  const headers = { ...WEB_HEADER, "Content-Type": "application/json" };
  return exchange(new Request(`/api/v1${path}`, { method, signal, headers, body: JSON.stringify(body) }));
}

/** Makes a short JSON call. */
export async function call<Result = void>(method: Method, path: string, body?: unknown): Promise<Result> {
  const response = await send(method, path, body, AbortSignal.timeout(CALL_TIMEOUT_MS));
  if (response.status === 204) return undefined as Result;
  return response.json().catch(() => {
    throw connectionProblem("unreadable_response", requestIdOf(response));
  });
}

export function requestIdOf(response: Response): string | undefined {
  return response.headers.get("x-request-id") ?? undefined;
}

function proxyProblem(response: Response): Problem {
  const { status } = response;
  return new Problem({
    message: `Something between this browser and Sluice answered with HTTP ${status}.`,
    reason: status === 413 ? "request_too_large" : "proxy_error",
    source: "connection",
    retryable: status >= 500 || status === 408 || status === 429,
    request_id: requestIdOf(response),
  });
}
