import { readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import pRetry from "p-retry";
import { expect } from "vitest";
import { get, isReady, kubectl, LAB_STATE, listResources, onServer } from "./commands.ts";
import { listControlPlanes } from "./stack.ts";

/** Reads the config drive, as the server does. */
export const readUserData = ({ serverId }) =>
  gunzipSync(
    readFileSync(
      `${LAB_STATE}/nova/instances/${serverId}/upper/var/lib/cloud/seed/config_drive/openstack/latest/user_data`,
    ),
  ).toString();

export const readConsoleLog = (serverId) => readFileSync(`${LAB_STATE}/nova/instances/${serverId}/console.log`, "utf8");

/** The servers that the hypervisor has now. */
export const listHypervisorServers = () =>
  readdirSync(`${LAB_STATE}/nova/instances`).filter((name) => /^[0-9a-f-]{36}$/.test(name));

export async function findNodesWithAddress(address, nodes) {
  const outputs = await Promise.all(nodes.map(({ name }) => onServer(name, `ip address show to ${address}`)));
  return nodes.filter((_, index) => outputs[index]);
}

export function etcdctl(node, ...args) {
  const pki = "/etc/kubernetes/pki/etcd";
  const tls = [`--cacert=${pki}/ca.crt`, `--cert=${pki}/healthcheck-client.crt`, `--key=${pki}/healthcheck-client.key`];
  // An API server drops its connections to kubelets once, when it notices a renewed certificate.
  return pRetry(() => kubectl("exec", "-n", "kube-system", `etcd-${node.name}`, "--", "etcdctl", ...tls, ...args), {
    retries: 2,
  });
}

/** Nova, Neutron, Kubernetes and etcd all have exactly the stack's nodes. */
export async function expectConsistent(stack) {
  const names = stack.nodes.map(({ name }) => name).sort();
  const [servers, ports, nodes, members] = await Promise.all([
    listResources("server"),
    listResources("port"),
    get("nodes"),
    etcdctl(listControlPlanes(stack)[0], "member", "list"),
  ]);
  expect(servers.map(({ Name }) => Name).sort()).toEqual([...(stack.bastionAddress ? ["dev-bastion"] : []), ...names]);
  expect(ports.filter(({ Name }) => /^dev-(?!balancer).*-\d+$/.test(Name))).toHaveLength(names.length);
  const usable = nodes.items.filter((node) => isReady(node) && !node.spec.unschedulable);
  expect(nodes.items.map(({ metadata }) => metadata.name).sort()).toEqual(names);
  expect(usable).toHaveLength(names.length);
  expect(
    members
      .split("\n")
      .map((row) => row.split(", ")[2])
      .sort(),
  ).toEqual(
    listControlPlanes(stack)
      .map(({ name }) => name)
      .sort(),
  );
}

/** `allowedResources` names the resources that a scenario created itself, such as "network office". */
export async function expectEmptyProject(...allowedResources) {
  const kinds = ["server", "server group", "port", "floating ip", "router", "network", "security group", "volume"];
  const remaining = await Promise.all(
    kinds.map(async (kind) =>
      (await listResources(...kind.split(" "))).map((item) => `${kind} ${item.Name ?? item.ID}`),
    ),
  );
  expect(
    remaining
      .flat()
      .filter(
        (item) => !["network public", "network provider", "security group default", ...allowedResources].includes(item),
      ),
  ).toEqual([]);
}

/** It differs between any two clusters. */
export const getClusterUid = async () => (await get("namespace", "kube-system")).metadata.uid;
