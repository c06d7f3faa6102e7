import * as m from "../manifests/builders.ts";
import { getAddonPath } from "../spec/addons/gateway.ts";
import type { Spec } from "../spec/schema.ts";
import { buildClusterIpService, buildPodPlacement } from "./gateway/workloads.ts";

const NAME = "dashboard";
const PORT = 4466;

/** Headlamp. Its service account has no permissions: each user logs in with a token, and acts as its owner. */
export function buildDashboardManifests(spec: Spec): m.Manifest[] {
  const { image, requests } = spec.addons.dashboard;
  const headlamp = {
    name: "headlamp",
    image,
    args: ["-in-cluster", `-in-cluster-context-name=${spec.name}`, `-base-url=${getAddonPath(NAME)}`],
    env: [{ name: "XDG_CONFIG_HOME", value: "/tmp/config" }],
    ports: [{ name: "http", containerPort: PORT }],
    resources: { requests },
    // The image's own user.
    securityContext: { ...m.UNPRIVILEGED_CONTEXT, runAsUser: 100, runAsGroup: 101 },
    ...m.buildProbes({ port: PORT, path: `${getAddonPath(NAME)}/` }),
    // Headlamp copies its static files to /tmp, to write the base URL into them.
    volumeMounts: [{ name: "scratch", mountPath: "/tmp" }],
  };
  const pod = {
    ...buildPodPlacement(spec, NAME),
    containers: [headlamp],
    volumes: [{ name: "scratch", emptyDir: {} }],
  };
  return [
    m.buildServiceAccount(NAME),
    buildClusterIpService(NAME, 80, PORT),
    m.buildDeployment({ name: NAME, addon: NAME, pod }, 1),
  ];
}
