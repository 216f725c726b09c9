import { api, dataOf } from "./client";
import type { FirstRun, Setup } from "./schema.gen";

export function setUp(setup: Setup): Promise<FirstRun> {
  return dataOf(api.POST("/setup", { body: setup }));
}
