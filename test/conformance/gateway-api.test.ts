// Lab extras: conformance-images
import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { KUBECONFIG, LAB_STATE, tryCommand } from "../live/support/commands.ts";
import { mergeSettings, up } from "../live/support/stack.ts";

const PROFILES = ["GATEWAY-GRPC", "GATEWAY-HTTP", "GATEWAY-TLS"];

/** The tests create listeners on these ports, and a GatewayClass of their own. */
const SETTINGS = {
  addons: {
    ingress: {
      extraPorts: [8080, 8443, 8883],
      arguments: {
        "providers.kubernetesGateway.labelSelector": "!ignored",
      },
    },
  },
};

/** docs/tested.md gives the cause for each. */
const SKIPPED_TESTS = [
  "TLSRouteMixedTerminationSameNamespace",
  "HTTPRouteMultipleGateways",
  "GatewayListenerUnsupportedProtocol",
  "HTTPRouteNoBackendRefs",
  "HTTPRouteBackendRequestHeaderModifier",
];

test("the ingress passes Gateway API's conformance tests", { timeout: 3_600_000 }, async ({ annotate }) => {
  await up(mergeSettings(SETTINGS, JSON.parse(process.env.CONFORMANCE_SETTINGS ?? "{}")));
  const report = `${LAB_STATE}/gateway-conformance.yaml`;
  const flags = [
    ...["-test.run=^TestConformance$", "-test.v", "-test.timeout=55m", "-test.parallel=8", "--gateway-class=traefik"],
    ...[`--conformance-profiles=${PROFILES}`, `--report-output=${report}`, "--organization=openstack-k8s"],
    ...["--project=openstack-k8s", "--url=https://lab.example", "--version=dev", "--contact=lab.example"],
    `--skip-tests=${SKIPPED_TESTS}`,
  ];
  const { output, code } = await tryCommand("gateway-conformance.test", flags, { env: { ...process.env, KUBECONFIG } });
  writeFileSync(`${LAB_STATE}/gateway-conformance.log`, output);

  expect(output.match(/^ {4}--- FAIL: .*/gm) ?? []).toEqual([]);
  expect(code, output.slice(-2000)).toBe(0);
  const { profiles } = parse(readFileSync(report, "utf8"));
  for (const { name, core, extended } of profiles) await annotate(`${name}: ${JSON.stringify({ core, extended })}`);
  expect(profiles.map(({ name, core }) => [name, core.statistics.Failed]).sort()).toEqual(
    PROFILES.map((name) => [name, 0]),
  );
});
