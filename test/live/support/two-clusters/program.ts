/** Two clusters in one program, on a provider of its own. SETTINGS has what both need in the lab. */
import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import { Addon, Cluster, MinionPool } from "../../../../components/index.ts";

const { common, login, web } = JSON.parse(process.env.SETTINGS);
const plugin = { version: "5.7.0" };
const provider = new openstack.Provider(
  "cloud",
  { ...login, applicationCredentialSecret: pulumi.secret(login.applicationCredentialSecret) },
  plugin,
);
const options = { provider, ...plugin };

const network = new openstack.networking.Network("shared", { name: "shared" }, options);
const externalNetwork = openstack.networking.getNetworkOutput({ name: "public" }, options);
const router = new openstack.networking.Router(
  "shared",
  { name: "shared", externalNetworkId: externalNetwork.id },
  options,
);

const east = new Cluster(
  "east",
  {
    ...common,
    name: "east",
    image: "debian-13-no-console",
    consoleLog: false,
    api: { ...common.api, mode: "octavia", octavia: { provider: "ovn" } },
    network: { network: network.id, router: router.id },
    addons: { ...common.addons, ingress: false },
  },
  { providers: [provider] },
);

const west = new Cluster(
  "west",
  { ...common, name: "west", api: {}, network: { subnet: "spare", nodeCidr: "198.18.0.0/24", floatingIps: false } },
  { providers: [provider] },
);
const batch = new MinionPool("batch", { cluster: west, count: 1, labels: { network: network.id } });

const labels = { app: "hello" };
const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name: "hello", port: { number: 80 } } } }];
const metadata = { name: "hello", namespace: "default" };
new Addon("hello", {
  cluster: west,
  manifests: [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: [web] } } },
    },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata,
      spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
    },
    { apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata, spec: { rules: [{ http: { paths } }] } },
  ],
});

export const clusters = [east, west].map(({ kubeconfig, apiEndpoint, ingressAddress }) => ({
  kubeconfig,
  apiEndpoint,
  ingressAddress,
}));
export const [networkId, pool] = [network.id, batch.nodes];
