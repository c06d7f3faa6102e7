/** What every addon's pods take. */
import type { z } from "zod";
import { labelSelector, toleration } from "../labels.ts";
import * as v from "../values.ts";

export const podSettings = {
  limits: v
    .section({
      cpu: v.cpu.optional().describe("The most CPU of each container that has the addon's `requests`."),
      memory: v.memory.optional().describe("The most memory of each such container."),
    })
    .prefault({}),
  nodeSelector: labelSelector.default({}).describe("The labels of the nodes that may run its pods."),
  tolerations: v.list(toleration).default([]).describe("Further taints that its pods tolerate."),
};

export type AddonPodSettings = { readonly [K in keyof typeof podSettings]: z.output<(typeof podSettings)[K]> } & {
  readonly requests: { readonly cpu: string; readonly memory: string };
};
