import { SYSTEM_NAMESPACE } from "../contracts/kubernetes.ts";
import * as m from "../manifests/builders.ts";
import { getClusterDnsAddress } from "../spec/addresses.ts";
import { isSchedulableByDefault, listNodeSpecs } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { renderBlockConfig } from "../util/block-syntax.ts";

/** The Service name that other software expects. */
const NAME = "kube-dns";

/** The kubelet gives these pods the node's upstream resolvers, never systemd-resolved's stub. */
const renderCorefile = ({ upstreams = ["/etc/resolv.conf"], stubDomains }: Spec["addons"]["dns"]): string =>
  renderBlockConfig({
    ...Object.fromEntries(
      Object.entries(stubDomains).map(([domain, resolvers]) => [
        `${domain}:53`,
        { errors: true, "cache 30": true, [`forward . ${resolvers.join(" ")}`]: true } as const,
      ]),
    ),
    ".:53": {
      errors: true,
      health: { lameduck: "5s" },
      ready: true,
      "kubernetes cluster.local in-addr.arpa ip6.arpa": {
        pods: "insecure",
        fallthrough: "in-addr.arpa ip6.arpa",
        ttl: 30,
      },
      prometheus: ":9153",
      [`forward . ${upstreams.join(" ")}`]: { max_concurrent: 1000 },
      "cache 30": ["disable success cluster.local", "disable denial cluster.local"],
      loop: true,
      reload: true,
      loadbalance: true,
    },
  });

const PORTS = [
  { name: "dns", port: 53, protocol: "UDP" },
  { name: "dns-tcp", port: 53, protocol: "TCP" },
  { name: "metrics", port: 9153, protocol: "TCP" },
];

/** CoreDNS. */
export function buildCoreDnsManifests(spec: Spec): m.Manifest[] {
  const { image, replicas, requests } = spec.addons.dns;
  const eligibleNodeCount = listNodeSpecs(spec).filter(
    (nodeSpec) => nodeSpec.isControlPlane || isSchedulableByDefault(nodeSpec),
  ).length;
  const container = {
    name: "coredns",
    image,
    args: ["-conf", "/etc/coredns/Corefile"],
    ports: PORTS.map(({ port, ...rest }) => ({ ...rest, containerPort: port })),
    resources: { requests },
    securityContext: { ...m.UNPRIVILEGED_CONTEXT, capabilities: { drop: ["ALL"], add: ["NET_BIND_SERVICE"] } },
    ...m.buildProbes({ port: 8181, path: "/ready" }, { port: 8080, path: "/health" }),
    volumeMounts: [{ name: "config", mountPath: "/etc/coredns", readOnly: true }],
  };
  const pod = {
    priorityClassName: "system-cluster-critical",
    dnsPolicy: "Default",
    tolerations: [m.CONTROL_PLANE_TOLERATION],
    topologySpreadConstraints: m.buildTopologySpread(NAME, replicas, eligibleNodeCount),
    containers: [container],
    volumes: [{ name: "config", configMap: { name: "coredns" } }],
  };
  const rules = [
    m.buildPolicyRule("", ["endpoints", "services", "pods", "namespaces"], "list", "watch"),
    m.buildPolicyRule("discovery.k8s.io", ["endpointslices"], "list", "watch"),
  ];
  const corefile = renderCorefile(spec.addons.dns);
  // CoreDNS reloads its file within two minutes. A restart applies the user's resolvers before `up` ends.
  const isDefault = corefile === renderCorefile({ ...spec.addons.dns, upstreams: undefined, stubDomains: {} });
  const workload = m.buildDeployment(
    { name: NAME, addon: "dns", pod, ...(!isDefault && { restartOn: corefile }) },
    replicas,
  );
  return [
    ...m.buildClusterRbac(NAME, rules),
    m.buildConfigMap("coredns", { Corefile: corefile }),
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: NAME, namespace: SYSTEM_NAMESPACE, labels: m.buildSelector(NAME) },
      spec: {
        clusterIP: getClusterDnsAddress(spec.network.serviceCidr),
        selector: m.buildSelector(NAME),
        ports: PORTS,
      },
    },
    m.buildPodDisruptionBudget(NAME),
    { ...workload, metadata: { ...workload.metadata, name: "coredns" } },
  ];
}
