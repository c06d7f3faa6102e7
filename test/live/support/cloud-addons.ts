/**
 * A program with the cloud addons alone, on a network of its own and in an existing cluster. The lab lacks their images,
 * so a whole `Cluster` with them would never become ready.
 */
import { readFileSync } from "node:fs";
import * as kubernetes from "@pulumi/kubernetes";
import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import { parse } from "yaml";
import { DynamicProvider } from "../../../components/pulumi/dynamic-resource.ts";
import { PLUGIN_OPTIONS } from "../../../components/pulumi/plugin.ts";
import { CLOUD_ADDONS } from "../../../components/resources/addons/cloud.ts";
import { installAddons } from "../../../components/resources/addons/index.ts";
import { buildSpec } from "../../quick/support/settings.ts";
import { KUBECONFIG } from "./commands.ts";

const name = "cloud-addons";
const spec = buildSpec({ name, controlPlane: { count: 3 }, addons: JSON.parse(process.env.ADDONS) });
const parent = new pulumi.ComponentResource("test:index:Site", name, {}, { providers: [new DynamicProvider(name)] });
const childOptions = { parent, ...PLUGIN_OPTIONS };

const externalNetwork = openstack.networking.getNetworkOutput({ name: "public" }, childOptions);
const network = new openstack.networking.Network(name, { name }, childOptions);
const subnet = new openstack.networking.Subnet(
  name,
  { name, networkId: network.id, cidr: "10.9.0.0/24" },
  childOptions,
);
const router = new openstack.networking.Router(name, { name, externalNetworkId: externalNetwork.id }, childOptions);
const routerInterface = new openstack.networking.RouterInterface(
  name,
  { routerId: router.id, subnetId: subnet.id },
  childOptions,
);

const kubeconfig = readFileSync(KUBECONFIG, "utf8");
const { clusters, users } = parse(kubeconfig);
const [{ cluster }, { user }] = [clusters[0], users[0]];
const access = {
  server: cluster.server,
  ca: atob(cluster["certificate-authority-data"]),
  cert: atob(user["client-certificate-data"]),
  key: atob(user["client-key-data"]),
};

const context = {
  spec,
  // Like the PKI, it has its own id and is deleted last.
  pki: network,
  network: {
    subnetId: subnet.id,
    externalNetworkId: externalNetwork.id,
    routerInterface,
    rules: [],
    getVip: () => ({}),
  },
  provider: new kubernetes.Provider(name, { kubeconfig: pulumi.secret(kubeconfig), enableSecretMutable: true }),
  access: pulumi.secret(access),
  startDependencies: Promise.resolve([]),
  rolled: Promise.resolve([]),
  observed: new Map(),
};
installAddons(name, context, { parent }, CLOUD_ADDONS);

export const clusterId = network.id;
