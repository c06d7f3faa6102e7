import { gunzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { runCommand } from "./support/machine.ts";

let stack = {};

beforeAll(async () => {
  const { status, stdout, stderr } = await runCommand(process.execPath, ["test/quick/support/mock-stack.ts"]);
  expect(status, stderr).toBe(0);
  stack = JSON.parse(stdout.split("\n").at(-1));
}, 60_000);

const getKind = ({ type }) => type.split(":").at(-1);
const listResources = ({ resources }, ...kinds) => resources.filter((resource) => kinds.includes(getKind(resource)));
const formatLabels = (resources) => resources.map((resource) => `${getKind(resource)} ${resource.name}`);
/** The mocks receive a secret in Pulumi's wrapper object. */
const unwrapSecret = (secret) => secret.value;

describe("a new cluster", () => {
  // A change here replaces that resource in every user's stack.
  test("has the known names for its network and nodes", () => {
    const isForAddon = ({ type, name }) =>
      /^kubernetes:|^random:|:(Addon|Definitions)$/.test(type) || /ingress|addons|minion-tcp|0\.8_32/.test(name);
    const coreResources = stack.first.resources.filter((resource) => !isForAddon(resource));
    const names = formatLabels(coreResources).map((label) => label.replace(String(stack.apiPort), "PORT"));
    expect(names.sort()).toMatchInlineSnapshot(`
      [
        "Cluster cluster",
        "ControlPlane cluster-control-plane",
        "ControlPlaneNode cluster-control-plane-0",
        "ControlPlaneNode cluster-control-plane-1",
        "ControlPlaneNode cluster-control-plane-2",
        "Credential cluster",
        "FloatingIp cluster-api",
        "Founding cluster-control-plane",
        "Guard cluster",
        "Instance cluster-control-plane-0",
        "Instance cluster-control-plane-1",
        "Instance cluster-control-plane-2",
        "Instance cluster-default-0",
        "Instance cluster-default-1",
        "Membership cluster-control-plane-0",
        "Membership cluster-control-plane-1",
        "Membership cluster-control-plane-2",
        "Membership cluster-default-0",
        "Membership cluster-default-1",
        "Minion cluster-default-0",
        "Minion cluster-default-1",
        "MinionPool cluster-default",
        "Network cluster",
        "Network cluster",
        "NetworkAccess cluster",
        "Pki cluster",
        "Port cluster-api",
        "Port cluster-control-plane-0",
        "Port cluster-control-plane-1",
        "Port cluster-control-plane-2",
        "Port cluster-default-0",
        "Port cluster-default-1",
        "Preparation cluster",
        "Readiness cluster",
        "Router cluster",
        "RouterInterface cluster",
        "SecGroup cluster-base",
        "SecGroup cluster-control-plane",
        "SecGroup cluster-minion",
        "SecGroupRule cluster-base-from-10.0.0.2_32",
        "SecGroupRule cluster-base-from-10.246.0.0_16",
        "SecGroupRule cluster-base-from-nodes",
        "SecGroupRule cluster-control-plane-tcp-PORT-from-198.51.100.0_24",
        "ServerGroup cluster-control-plane",
        "Subnet cluster",
        "Teardown cluster",
        "VirtualPorts cluster",
        "WaitCondition cluster-control-plane-0",
        "WaitCondition cluster-control-plane-1",
        "WaitCondition cluster-control-plane-2",
        "WaitCondition cluster-default-0",
        "WaitCondition cluster-default-1",
        "kubernetes cluster",
        "pulumi-nodejs cluster",
      ]
    `);
  });

  test("shows in its first preview all that `up` creates", () => {
    expect(formatLabels(stack.preview.resources).sort()).toEqual(formatLabels(stack.first.resources).sort());
  });

  test("requests every server before it waits for anything", () => {
    const order = listResources(stack.first, "Instance", "Founding", "WaitCondition").map(getKind);
    expect(order).toEqual([...Array(5).fill("Instance"), "Founding", ...Array(5).fill("WaitCondition")]);
  });

  test("installs CRDs only once the Kubernetes provider has read the API's schema", () => {
    const order = formatLabels(stack.first.resources);
    const deploymentIndex = order.indexOf("Deployment cluster-kube-system-certificate-approver");
    expect(deploymentIndex).toBeGreaterThan(0);
    expect(order.indexOf("Definitions cluster-gateway-api")).toBeGreaterThan(deploymentIndex);
  });

  test("has its router's interface before any floating IP or server", () => {
    expect(getKind(listResources(stack.first, "RouterInterface", "FloatingIp", "Instance")[0])).toBe("RouterInterface");
  });

  test("has security groups on ports only, by id", () => {
    for (const { inputs } of listResources(stack.first, "Instance")) expect(inputs.securityGroups).toBeUndefined();
    for (const { inputs } of listResources(stack.first, "Port"))
      expect(inputs.securityGroupIds).toContain("SecGroup-cluster-base");
  });

  test("is open from outside only at the API and the ingress", () => {
    const rules = listResources(stack.first, "SecGroupRule").map(({ inputs }) => inputs);
    const externalRules = rules.filter(({ remoteIpPrefix }) => remoteIpPrefix && !remoteIpPrefix.startsWith("10."));
    const ports = externalRules.map(({ portRangeMax }) => portRangeMax);
    expect(ports.filter((port) => port !== 80 && port !== 443)).toEqual([stack.apiPort]);
  });

  test("has servers that no new user-data, image or flavor replaces, rebuilds or resizes", () => {
    const options = {
      ignoreChanges: expect.arrayContaining(["userData", "imageId", "flavorId"]),
      replaceOnChanges: ["metadata.openstack_k8s_incarnation"],
      deleteBeforeReplace: true,
    };
    expect(stack.first.serverOptions).toEqual(Array(5).fill(options));
  });

  test("keeps its fixed addresses out of Neutron's pool", () => {
    const [{ start }] = listResources(stack.first, "Subnet")[0].inputs.allocationPools;
    const fixed = listResources(stack.first, "Port").flatMap(({ inputs }) => inputs.fixedIps[0].ipAddress ?? []);
    const [lowest, ...hosts] = [start, ...fixed].map((address) => Number(address.split(".")[3]));
    expect(fixed).toContain("10.0.0.2");
    expect(Math.max(...hosts)).toBeLessThan(lowest);
  });

  test("has no key of the PKI and no cloud credential in its user-data, which is a secret", () => {
    const { ca, encryptionKey, secret } = stack.secrets;
    for (const { inputs } of listResources(stack.first, "Instance")) {
      const text = gunzipSync(Buffer.from(unwrapSecret(inputs.userData), "base64")).toString();
      expect(text).toContain(ca.cert.split("\n")[1]);
      expect(text).toContain('"mtu":1442');
      for (const secretValue of ["PRIVATE KEY", encryptionKey, secret, "the-cloud-token"])
        expect(text).not.toContain(secretValue);
    }
  });

  test("outputs its nodes, and a secret kubeconfig for the floating address", () => {
    const { kubeconfig, secret, nodes } = stack.first;
    expect([secret, parse(kubeconfig).clusters[0].cluster.server]).toEqual([
      true,
      `https://127.0.0.1:${stack.apiPort}`,
    ]);
    const servers = listResources(stack.first, "Instance").map(({ inputs }) => inputs.name);
    expect(nodes.map(({ name }) => name).sort()).toEqual(servers.sort());
  });
});

test("a roll requests each server only once the previous one is Ready", () => {
  const nodeIds = ["control-plane-0", "control-plane-1", "control-plane-2", "default-0", "default-1"];
  expect(formatLabels(listResources(stack.roll, "Instance", "WaitCondition"))).toEqual(
    nodeIds.flatMap((nodeId) => [`Instance cluster-${nodeId}`, `WaitCondition cluster-${nodeId}`]),
  );
  for (const { inputs } of listResources(stack.roll, "Instance")) expect(inputs.imageId).toBe("id-ubuntu-24");
});
