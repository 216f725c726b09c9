/** A Date header is in whole seconds, and takes time to arrive. */
const NOISE_MS = 5000;

let aheadMs = 0;

export function noteServerTime(response: Response): void {
  const difference = Date.parse(response.headers.get("date") ?? "") - Date.now();
  if (!Number.isNaN(difference)) aheadMs = Math.abs(difference) > NOISE_MS ? difference : 0;
}

/** Puts one of the server's times on this device's clock, so that a countdown is right even if that clock is not. */
export function onOwnClock(serverTime: string): number {
  return Date.parse(serverTime) - aheadMs;
}

/** The time by the server's clock, which is the one that limits and reports go by. */
export const serverNow = () => Date.now() + aheadMs;
