import type * as pulumi from "@pulumi/pulumi";
import type { PoolSettings } from "../../../controllers/load-balancers/types.ts";
import { LOAD_BALANCER_NAMESPACE, TRAFFIC_API_GROUP, type VipAddress } from "../../contracts/traffic.ts";
import * as m from "../../manifests/builders.ts";
import { getIngressNodes } from "../../spec/addons/traffic.ts";
import type { Spec } from "../../spec/schema.ts";
import { buildController } from "../controller.ts";
import { buildTraefikArguments, buildTraefikConfigMap, buildTraefikPod, INGRESS_RULES } from "../traffic/traefik.ts";

/** The service account and files that all claims' pods share. */
const PROXY_NAME = "claimed-ingress";

const WRITE_VERBS = ["list", "watch", "create", "patch", "delete"];

const CLUSTER_RULES = [
  m.buildPolicyRule("", ["services"], "get", "list", "watch"),
  m.buildPolicyRule("", ["services/status"], "patch"),
  m.buildPolicyRule("", ["events"], "create"),
  m.buildPolicyRule(TRAFFIC_API_GROUP, ["loadbalancerclaims"], "list", "watch"),
  m.buildPolicyRule(TRAFFIC_API_GROUP, ["loadbalancers"], "list", "watch", "create", "delete"),
  m.buildPolicyRule(TRAFFIC_API_GROUP, ["loadbalancerclaims/status", "loadbalancers/status"], "patch"),
  m.buildPolicyRule("networking.k8s.io", ["ingressclasses"], ...WRITE_VERBS),
];

const NAMESPACED_RULES = [
  m.buildPolicyRule("", ["pods"], "list", "watch"),
  m.buildPolicyRule("", ["services"], "create", "patch", "delete"),
  m.buildPolicyRule("apps", ["deployments"], ...WRITE_VERBS),
  m.buildPolicyRule("policy", ["poddisruptionbudgets"], ...WRITE_VERBS),
];

export function buildPoolControllerSettings(spec: Spec, addresses: readonly VipAddress[]): PoolSettings {
  const { ports, udpPorts, image } = spec.addons.loadBalancers;
  return {
    addresses,
    open: [...ports.map((port) => `${port}/TCP`), ...udpPorts.map((port) => `${port}/UDP`)],
    nodes: getIngressNodes(spec).count,
    pod: buildTraefikPod(spec, { name: PROXY_NAME, image, args: buildTraefikArguments() }),
  };
}

/** The controller that assigns the pool's addresses to Services, and runs a Traefik for each claim. */
export function buildLoadBalancerManifests(spec: Spec, addresses: pulumi.Output<readonly VipAddress[]>): m.Manifest[] {
  const [name, namespace] = [LOAD_BALANCER_NAMESPACE, LOAD_BALANCER_NAMESPACE];
  const { requests } = spec.addons.loadBalancers;
  const settings = addresses.apply((resolved) => JSON.stringify(buildPoolControllerSettings(spec, resolved)));
  const { code, workload } = buildController(spec, {
    name,
    addon: name,
    namespace,
    healthPort: 8080,
    pod: { priorityClassName: "system-cluster-critical", tolerations: [m.CONTROL_PLANE_TOLERATION] },
    container: {
      env: [{ name: "POOL", value: settings as unknown as string }],
      resources: { requests, limits: requests },
    },
  });
  const deployment = m.buildDeployment(workload, 1);
  return [
    {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: namespace, labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
    },
    ...m.buildClusterRbac(name, CLUSTER_RULES, namespace),
    ...m.buildNamespacedRbac(name, NAMESPACED_RULES, namespace),
    ...m.buildClusterRbac(PROXY_NAME, INGRESS_RULES, namespace),
    buildTraefikConfigMap(PROXY_NAME, namespace),
    code,
    // Two concurrent pods are safe, but with different settings they would revert each other's writes.
    { ...deployment, spec: { ...(deployment.spec as object), strategy: { type: "Recreate" } } },
  ];
}
