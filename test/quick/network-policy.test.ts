import { expect, test } from "vitest";
import { buildNetworkPolicyManifests } from "../../components/addons/network-policy.ts";
import { buildSpec } from "./support/settings.ts";

test("kube-network-policies has the DNS workaround that kernels before 6.12 need", () => {
  const { spec } = buildNetworkPolicyManifests(buildSpec()).find(({ kind }) => kind === "DaemonSet");
  expect(spec.template.spec.containers[0].command).toContain("--netfilter-bug-1766-fix=true");
});
