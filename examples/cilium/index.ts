import * as kubernetes from "@pulumi/kubernetes";
import { Cluster, stackSettings } from "openstack-k8s";

const settings = stackSettings();

// With no pod network, the cluster is done once its nodes have registered. They become Ready when Cilium runs.
const cluster = new Cluster("cluster", {
  ...settings,
  network: { ...settings.network, cni: "none" },
  addons: { ...settings.addons, kubeProxy: false },
});

new kubernetes.helm.v3.Release(
  "cilium",
  {
    name: "cilium",
    namespace: "kube-system",
    chart: "cilium",
    version: "1.20.6",
    repositoryOpts: { repo: "https://helm.cilium.io" },
    values: {
      kubeProxyReplacement: true,
      // Until Cilium runs, nothing serves the API's Service address.
      k8sServiceHost: cluster.privateApiAddress,
      k8sServicePort: settings.api?.port ?? 6443,
      // Neutron sees only the nodes' own addresses, so this needs no address pairs.
      routingMode: "tunnel",
      tunnelProtocol: "vxlan",
      // Each Node's share of network.podCidr. The chart's own pool, 10.0.0.0/8, would hold the nodes and the Services.
      ipam: { mode: "kubernetes" },
    },
  },
  { provider: cluster.provider, deletedWith: cluster.provider },
);

export const { kubeconfig, ingressAddress } = cluster;
