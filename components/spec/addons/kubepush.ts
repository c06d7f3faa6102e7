import type { CrossCheck } from "../cross-checks.ts";
import * as v from "../values.ts";
import { podSettings } from "./pods.ts";

const DAY_SECONDS = 86_400;

export const kubepushSettings = {
  kubepush: v
    .addon({
      timeoutSeconds: v.integer(10, DAY_SECONDS).default(1800).describe("A Push that is not done by then fails."),
      maxPauseSeconds: v
        .integer(1, DAY_SECONDS)
        .default(120)
        .describe("The longest that a container is paused. A commit that needs longer fails."),
      image: v.image.optional().describe("A Node.js image with a shell. By default, `controllerImage`."),
      requests: v.requests({ cpu: "10m", memory: "64Mi" }),
      ...podSettings,
    })
    .prefault(false)
    .describe("The Push resource, which commits a running container and pushes it to a registry."),
};

export const kubepushChecks: readonly CrossCheck[] = [];
