import * as openstack from "@pulumi/openstack";
import { Addon, Cluster, MinionPool, stackSettings } from "openstack-k8s";

const settings = stackSettings();
const nodeCidr = "10.20.0.0/24";
// The plugin that the cluster's own resources use. The 3.x SDK would ask for a second, slower one.
const plugin = { version: "5.7.0" };

const outside = openstack.networking.getNetworkOutput({ external: true, name: settings.externalNetwork }, plugin);
const network = new openstack.networking.Network("office", {}, plugin);
const router = new openstack.networking.Router("office", { externalNetworkId: outside.id }, plugin);
const subnet = new openstack.networking.Subnet(
  "office",
  {
    networkId: network.id,
    cidr: nodeCidr,
    // The cluster's fixed addresses lie below these.
    allocationPools: [{ start: "10.20.0.20", end: "10.20.0.254" }],
    dnsNameservers: [...(settings.network?.dnsServers ?? [])],
  },
  plugin,
);
const routerInterface = new openstack.networking.RouterInterface(
  "office",
  { routerId: router.id, subnetId: subnet.id },
  plugin,
);

const cluster = new Cluster("office", {
  ...settings,
  // By way of the router's interface, so that the subnet is routed for as long as the cluster stands.
  network: { ...settings.network, dnsServers: [], subnet: routerInterface.subnetId, nodeCidr },
  controlPlane: { count: 1 },
  minionPools: {},
});

const batch = { key: "dedicated", value: "batch", effect: "NoSchedule" } as const;
new MinionPool("batch", { cluster, count: 1, labels: { work: "batch" }, taints: [batch] });

const labels = { app: "hello" };
const pod = {
  nodeSelector: { work: "batch" },
  tolerations: [batch],
  containers: [{ name: "hello", image: "docker.io/library/busybox:1.37", command: ["httpd", "-f", "-p", "8080"] }],
};

// `up` ends only when this Deployment is available.
new Addon("hello", {
  cluster,
  manifests: [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "hello" } },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "hello", namespace: "hello" },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    },
  ],
});

export const { kubeconfig, nodes } = cluster;
