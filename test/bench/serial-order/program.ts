/**
 * Cluster API's order: the first control plane alone, then the others one after another, and the workers once the
 * first one's API serves. The network, the addons and the last check are the product's own.
 */
import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";
import { isConditionTrue, Kubernetes } from "../../../components/clients/kubernetes/client.ts";
import { waitUntil } from "../../../components/clients/polling.ts";
import { getResourceDescription } from "../../../components/contracts/identifiers.ts";
import { SYSTEM_PATH } from "../../../components/contracts/kubernetes.ts";
import { discoverPlanInput } from "../../../components/discovery/index.ts";
import { API_VIP_NAME } from "../../../components/model/vips.ts";
import { deriveBootstrapToken } from "../../../components/pki/derived-secrets.ts";
import { makePlan } from "../../../components/plan/plan.ts";
import { getCloudAccess } from "../../../components/pulumi/cloud-access.ts";
import { awaitOutput } from "../../../components/pulumi/outputs.ts";
import { installAddons } from "../../../components/resources/addons/index.ts";
import { createKubernetesProvider } from "../../../components/resources/addons/provider.ts";
import { Pki } from "../../../components/resources/dynamic/pki.ts";
import { declareReadiness } from "../../../components/resources/dynamic/readiness.ts";
import { Network } from "../../../components/resources/network/network.ts";
import { SERVER_OPTIONS } from "../../../components/resources/nodes/server.ts";
import { createServerGroup } from "../../../components/resources/nodes/server-group.ts";
import { parseSpec } from "../../../components/spec/parse.ts";
import { renderStockUserData } from "./user-data.ts";

const name = "serial";
const spec = parseSpec(JSON.parse(process.env.SETTINGS), name);
const parent = new pulumi.ComponentResource("bench:index:Cluster", name);
const pki = new Pki(name, spec, { parent });
const plan = makePlan(await discoverPlanInput(spec, await getCloudAccess(parent), Promise.resolve(undefined)));
const network = new Network(
  name,
  {
    spec,
    placement: plan.placement,
    plan: plan.network,
    access: [],
    description: pki.id.apply(getResourceDescription),
  },
  { parent },
);
const nodes = [...plan.nodes.values()];
const groups = Object.fromEntries(
  [...new Set(nodes.map(({ nodeSpec }) => nodeSpec.pool))].map((pool) => [
    pool,
    createServerGroup(`${name}-${pool}`, { spec, pki }, pool, parent),
  ]),
);
const api = network.getVip(API_VIP_NAME);

function createServer(node) {
  const { nodeSpec } = node;
  const role = nodeSpec.isControlPlane ? "control-plane" : "minion";
  const portArgs = { owner: nodeSpec.id, groups: ["base", role], address: node.address, floating: false };
  const { port, fixedAddress } = network.createPort(
    nodeSpec.id,
    { ...portArgs, allowedAddresses: network.listAllowedAddresses(nodeSpec) },
    parent,
  );
  const values = pulumi.output({
    name: node.name,
    address: fixedAddress,
    apiAddress: api.fixedAddress,
    mtu: network.mtu,
    volumeIds: {},
    token: pki.secrets.secret.apply((secret) => deriveBootstrapToken(secret, "")),
    caCertificate: pki.caCertificate,
    caCertHash: pki.caCertHash,
  });
  const kubeadmInputs = pulumi.output({ first: node === nodes[0], publicAddress: api.address, secrets: pki.secrets });
  const args = {
    name: node.name,
    imageId: node.imageId,
    flavorId: node.flavorId,
    networks: [{ port: port.id }],
    schedulerHints: groups[nodeSpec.pool] && [{ group: groups[nodeSpec.pool] }],
    configDrive: true,
    userData: pulumi
      .all([values, kubeadmInputs])
      .apply(([resolvedValues, resolvedKubeadmInputs]) =>
        renderStockUserData({ spec, nodeSpec, ...resolvedValues }, resolvedKubeadmInputs),
      ),
  };
  new openstack.compute.Instance(nodeSpec.id, args, { ...SERVER_OPTIONS, parent, dependsOn: network.routerInterface });
}

createServer(nodes[0]);
const server = pulumi.interpolate`https://${api.address}:${spec.api.port}`;
const access = pulumi.secret({
  server,
  ca: pki.caCertificate,
  cert: pki.secrets.stack.cert,
  key: pki.secrets.stack.key,
});
const kube = new Kubernetes(await awaitOutput(access));

/** Waits until the object at each of `paths` satisfies `predicate`. */
const waitForObjects = (paths, predicate = ({ status }) => isConditionTrue(status.conditions)) =>
  waitUntil({ seconds: 900, subject: paths.join() }, async () => {
    const objects = await Promise.all(paths.map((path) => kube.call("GET", path)));
    return objects.every(predicate) ? undefined : "not yet";
  });

/** Cluster API adds a control plane only while the others' static pods are healthy. */
const waitForStaticPods = (node) =>
  waitForObjects(
    ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"].map(
      (component) => `${SYSTEM_PATH}/pods/${component}-${node.name}`,
    ),
  );

await waitForObjects(["/api/v1/namespaces/kube-public/configmaps/cluster-info"], Boolean);
const provider = createKubernetesProvider(name, Promise.resolve({ spec, pki, access, after: pki }), {}, parent);
const noDependencies = Promise.resolve([]);
const context = {
  spec,
  pki,
  network,
  provider,
  access,
  startDependencies: noDependencies,
  rolled: noDependencies,
  plan,
  observed: new Map(),
};
const { addons } = installAddons(name, context, { parent });
for (const node of nodes.filter(({ nodeSpec }) => !nodeSpec.isControlPlane)) createServer(node);
for (const [index, node] of nodes.filter(({ nodeSpec }) => nodeSpec.isControlPlane).entries()) {
  if (index > 0) createServer(node);
  await waitForStaticPods(node);
}
await waitForObjects(nodes.map((node) => `/api/v1/nodes/${node.name}`));
const nodeInfos = nodes.map((node) => ({ name: node.name, pool: node.nodeSpec.pool }));
declareReadiness(name, context, { nodes: pulumi.output(nodeInfos), addons, definitions: {}, others: [] }, parent);
