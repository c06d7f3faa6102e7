import type * as pulumi from "@pulumi/pulumi";
import * as m from "../../manifests/builders.ts";
import type { AddonContext } from "../../resources/addons/addon.ts";
import { CLOUD_IMAGES } from "../../spec/upstream.ts";
import { buildLoadBalancerSections, CLOUD_CONFIG_FLAG, renderCloudConfigFiles } from "./config.ts";
import { buildCloudDeployment, type CloudConnection } from "./deployment.ts";

export const CLOUD_CONTROLLER = "cloud-controller";

const PORT = 10258;

const CLUSTER_RULES = [
  m.buildPolicyRule("", ["nodes"], "list", "watch"),
  m.buildPolicyRule("", ["services"], "list", "watch", "patch"),
  m.buildPolicyRule("", ["services/status"], "patch"),
  m.buildPolicyRule("", ["events"], "create", "patch"),
];

const NAMESPACED_RULES = [
  m.buildPolicyRule("coordination.k8s.io", ["leases"], "create"),
  { ...m.buildPolicyRule("coordination.k8s.io", ["leases"], "get", "update"), resourceNames: [CLOUD_CONTROLLER] },
];

/** Upstream's cloud controller manager, for Services only. It ignores those with a `loadBalancerClass`. */
export function buildCloudControllerManifests(
  { spec, pki }: AddonContext,
  cloud: pulumi.Output<CloudConnection>,
): m.Manifest[] {
  const name = CLOUD_CONTROLLER;
  const { image = CLOUD_IMAGES.cloudController(spec.kubernetesVersion), requests } = spec.addons.cloudController;
  const files = cloud.apply(({ credentials, ...networkIds }) =>
    renderCloudConfigFiles(credentials, buildLoadBalancerSections(spec, networkIds)),
  );
  const main = {
    name,
    image,
    command: ["/bin/openstack-cloud-controller-manager"],
    args: [
      "--cloud-provider=openstack",
      CLOUD_CONFIG_FLAG,
      pki.id.apply((id) => `--cluster-name=${id}`) as unknown as string,
      // The stack routes pods, and describes and deletes Nodes. One deleted out of band would keep its etcd member.
      "--controllers=service-lb-controller",
      // An amphora takes minutes to boot, and would block every other Service.
      "--concurrent-service-syncs=4",
      `--leader-elect-resource-name=${name}`,
      `--secure-port=${PORT}`,
      // The port serves only probes, which need no authentication.
      "--authentication-skip-lookup=true",
    ],
    resources: { requests },
    ...m.buildProbes({ scheme: "HTTPS", port: PORT, path: "/healthz" }),
  };
  return [
    ...m.buildClusterRbac(name, CLUSTER_RULES),
    ...m.buildNamespacedRbac(name, NAMESPACED_RULES),
    ...buildCloudDeployment(spec, { name, addon: name, main, files }),
  ];
}
