import { PROJECT } from "../../components/spec/schema.ts";
import { decodeConfigValue } from "../../components/spec/stack-yaml.ts";
import type { StackConfig } from "./pulumi.ts";

const PREFIX = `${PROJECT}:`;

/** The stack's `openstack-k8s:` keys, unchecked. */
export const selectSettings = (config: StackConfig): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(config)
      .filter(([key]) => key.startsWith(PREFIX))
      .map(([key, text]) => [key.slice(PREFIX.length), decodeConfigValue(text)]),
  );
