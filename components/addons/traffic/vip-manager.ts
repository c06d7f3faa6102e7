import type * as pulumi from "@pulumi/pulumi";
import { HOST_PORTS } from "../../contracts/host-ports.ts";
import { SYSTEM_NAMESPACE } from "../../contracts/kubernetes.ts";
import { RESERVED_CLASS, VIP_MANAGER_NAME, type VrrpAddress } from "../../contracts/traffic.ts";
import * as m from "../../manifests/builders.ts";
import { buildAdmissionPolicy } from "../../manifests/extensions.ts";
import { ADDONS_VIP_NAME, API_VIP_NAME, INGRESS_VIP_NAME } from "../../model/vips.ts";
import type { Spec } from "../../spec/schema.ts";
import { buildController } from "../controller.ts";
import { buildIngressNodeAffinity, buildIngressNodeSelector } from "./placement.ts";

/** VRRP router ID 1 is reserved for the API's VIP. The names of the pool's VIPs end in their index. */
export const getRouterId = (name: string): number =>
  ({ [INGRESS_VIP_NAME]: 2, [ADDONS_VIP_NAME]: 3 })[name] ?? 4 + Number(/\d+$/.exec(name));

/** Both `externalIPs` and a reserved class would let anyone who may create a Service intercept the stack's traffic. */
function buildAddressPolicy(vips: pulumi.Output<VrrpAddress[]>): m.Manifest[] {
  const addresses = vips.apply((all) => JSON.stringify(all.flatMap(({ fixed, floating }) => [fixed, floating])));
  const patchVipManagerCheck = `authorizer.group('apps').resource('daemonsets').namespace('${SYSTEM_NAMESPACE}').name('${VIP_MANAGER_NAME}').check('patch')`;
  const rule = { apiGroups: [""], apiVersions: ["v1"], resources: ["services"], operations: ["CREATE", "UPDATE"] };
  return buildAdmissionPolicy("openstack-k8s-addresses", rule, [
    {
      expression: addresses.apply((list) => `!object.spec.?externalIPs.orValue([]).exists(ip, ip in ${list})`),
      message: "externalIPs names one of the cluster's virtual addresses. Use a Service of type LoadBalancer.",
    },
    {
      expression: `!object.spec.?loadBalancerClass.orValue('').startsWith('${RESERVED_CLASS}') || ${patchVipManagerCheck}.allowed()`,
      message: "That loadBalancerClass is for the cluster's own addons. Leave it out.",
    },
  ]);
}

function buildVipManagerWorkload(spec: Spec): m.Manifest[] {
  const { code, workload } = buildController(spec, {
    name: VIP_MANAGER_NAME,
    addon: VIP_MANAGER_NAME,
    healthPort: HOST_PORTS.vipManagerHealth,
    pod: {
      hostNetwork: true,
      affinity: buildIngressNodeAffinity(spec),
      volumes: [
        // Upstream publishes no image of keepalived, and every node has the distribution's.
        { name: "programs", hostPath: { path: "/usr", type: "Directory" } },
        // Debian's build does not start without a file in this directory.
        { name: "options", hostPath: { path: "/etc/keepalived", type: "DirectoryOrCreate" } },
        { name: "run", emptyDir: { medium: "Memory" } },
      ],
    },
    container: {
      env: [{ name: "PEERS", value: buildIngressNodeSelector(spec) }],
      // A VIP manager that is starved of CPU appears down to its peers.
      resources: { requests: { cpu: "50m", memory: "50Mi" } },
      securityContext: {
        ...m.UNPRIVILEGED_CONTEXT,
        runAsNonRoot: false,
        runAsUser: 0,
        runAsGroup: 0,
        capabilities: { drop: ["ALL"], add: ["NET_ADMIN", "NET_RAW"] },
      },
      volumeMounts: [
        { name: "programs", mountPath: "/host/usr", readOnly: true },
        { name: "options", mountPath: "/etc/keepalived", readOnly: true },
        { name: "run", mountPath: "/run/keepalived" },
      ],
    },
  });
  return [code, m.buildDaemonSet(workload)];
}

/** Keeps each VIP, except the API's, on one node that can serve its Service. */
export function buildVipManagerManifests(spec: Spec, vips: pulumi.Output<VrrpAddress[]>): m.Manifest[] {
  const addresses = vips.apply((all) => JSON.stringify(all.filter(({ name }) => name !== API_VIP_NAME)));
  return [
    ...m.buildClusterRbac(VIP_MANAGER_NAME, [
      m.buildPolicyRule("", ["nodes", "services"], "list", "watch"),
      m.buildPolicyRule("", ["services/status"], "patch"),
      m.buildPolicyRule("discovery.k8s.io", ["endpointslices"], "list", "watch"),
      { ...m.buildPolicyRule("", ["configmaps"], "list", "watch"), resourceNames: [VIP_MANAGER_NAME] },
    ]),
    // The VIP managers watch this ConfigMap, so that a new VIP restarts none of them.
    { ...m.buildConfigMap(VIP_MANAGER_NAME, {}), data: { addresses } },
    ...buildAddressPolicy(vips),
    ...buildVipManagerWorkload(spec),
  ];
}
