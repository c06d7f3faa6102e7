/** The lab lacks upstream's images, so these scenarios create the Octavia and Cinder resources of its controllers. */
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { ignoreStatus } from "../../components/clients/http/request.ts";
import { OpenStack } from "../../components/clients/openstack/client.ts";
import { login } from "../../components/clients/openstack/keystone.ts";
import {
  apply,
  get,
  KUBECONFIG,
  kubectl,
  LAB_STATE,
  openstack,
  runCommand,
  tryCommand,
  tryKubectl,
} from "./support/commands.ts";
import { up } from "./support/stack.ts";

const ADDONS = { cloudController: true, cinderCsi: true };
const SPECIAL_CHARACTER_SECRET = ` a#b;c$HOME%s\\n"d'e\\`;
const ADDON_SELECTOR = "--selector=openstack-k8s.io/addon in (cloud-controller,cinder-csi)";
const CONTROLLERS = [
  ["kube-system", "cloud-controller"],
  ["cinder-csi", "cinder-controller"],
];
const LOAD_BALANCERS_PATH = "/lbaas/loadbalancers";
const SLOW_POLL = { timeout: 240_000, interval: 1000 };

const cwd = mkdtempSync(`${LAB_STATE}/cloud-addons-`);
/** `credentialId` identifies a restricted application credential, and `cloud` is logged in with it. */
let credentialId, cloud, clusterId, initialConfig, fixtures;
/** Resources to delete at the end, in reverse order. */
const cleanupStack = [];

const buildSpawnOptions = (addons, env) => ({
  cwd,
  env: {
    ...process.env,
    OS_CLOUD: "demo-tls",
    PULUMI_BACKEND_URL: `file://${cwd}`,
    ADDONS: JSON.stringify(addons),
    ...env,
  },
});
const pulumi = (addons, ...args) => runCommand("pulumi", [...args, "--non-interactive"], buildSpawnOptions(addons));
const deployAddons = (addons) => pulumi(addons, "up", "--yes", "--skip-preview");
const tryDeployAddons = (addons, env) =>
  tryCommand("pulumi", ["up", "--yes", "--skip-preview", "--non-interactive"], buildSpawnOptions(addons, env));

/** What a controller's pods would read. gcfg's quoting is a subset of JSON's. */
async function readControllerConfig([namespace, name]) {
  const { items } = await get("--namespace", namespace, `secret/${name}`, `deployment/${name}`);
  const [{ data }, { spec }] = items;
  const entries = [...atob(data["cloud.conf"]).matchAll(/^(\S+) = (".*")$/gm)];
  return {
    ...Object.fromEntries(entries.map(([, key, value]) => [key, JSON.parse(value)])),
    ca: data["ca.crt"] && atob(data["ca.crt"]),
    template: spec.template,
  };
}

const loginWith = (
  config,
  id = config["application-credential-id"],
  secret = config["application-credential-secret"],
) =>
  login({
    authUrl: config["auth-url"],
    region: config.region,
    interface: config["os-endpoint-type"],
    tls: { ca: config.ca, rejectUnauthorized: true },
    auth: { applicationCredentialId: id, applicationCredentialSecret: secret },
  });

/** For a user who has no clouds.yaml. */
const buildCloudEnv = () => ({
  OS_CLOUD: "",
  OS_AUTH_URL: initialConfig["auth-url"],
  OS_CACERT: `${cwd}/ca.crt`,
  OS_REGION_NAME: initialConfig.region,
});

async function createResource(service, path, kind, fields) {
  const { [kind]: resource } = await cloud.call(service, "POST", path, { [kind]: fields });
  const url = `${path}/${resource.id}`;
  cleanupStack.push([service, path === LOAD_BALANCERS_PATH ? `${url}?cascade=true` : url]);
  const read = async () => (await cloud.get(service, url).catch(ignoreStatus(404)))?.[kind];
  return { ...resource, read };
}

const formatLoadBalancerName = (service, cluster = clusterId) => `kube_service_${cluster}_default_${service}`;

function buildListener(name, port) {
  const members = [{ address: "10.9.0.99", protocol_port: 30080, subnet_id: initialConfig["subnet-id"] }];
  const pool = { name: `pool_0_${name}`, protocol: "TCP", lb_algorithm: "ROUND_ROBIN", members };
  return { name: `listener_0_${name}`, protocol: "TCP", protocol_port: port, default_pool: pool };
}

async function createLoadBalancer(name, fields) {
  const placement = { vip_subnet_id: initialConfig["subnet-id"] };
  const loadBalancer = await createResource("loadBalancer", LOAD_BALANCERS_PATH, "loadbalancer", {
    name,
    tags: [name],
    ...placement,
    ...fields,
  });
  await expect.poll(async () => (await loadBalancer.read()).provisioning_status, SLOW_POLL).toBe("ACTIVE");
  return loadBalancer;
}

/** As upstream names and describes them, unless `userDescription` marks the floating IP as the user's. */
async function createServiceResources(service, userDescription) {
  const owner = `external service default/${service} from cluster ${clusterId}`;
  const listeners = [buildListener(formatLoadBalancerName(service), 80)];
  const loadBalancer = await createLoadBalancer(formatLoadBalancerName(service), {
    description: `Kubernetes ${owner}`,
    listeners,
  });
  const ip = await createResource("network", "/floatingips", "floatingip", {
    floating_network_id: initialConfig["floating-network-id"],
    port_id: loadBalancer.vip_port_id,
    description: userDescription ?? `Floating IP for Kubernetes ${owner}`,
  });
  return { balancer: loadBalancer, ip };
}

async function createVolume(cluster, claim) {
  const metadata = {
    "cinder.csi.openstack.org/cluster": cluster,
    "csi.storage.k8s.io/pvc/namespace": "default",
    "csi.storage.k8s.io/pvc/name": claim,
  };
  const cinderVolume = await createResource("volume", "/volumes", "volume", { size: 1, metadata });
  await expect.poll(async () => (await cinderVolume.read()).status, SLOW_POLL).toBe("available");
  return cinderVolume;
}

beforeAll(async () => {
  mkdirSync(`${cwd}/node_modules`);
  symlinkSync(resolve("."), `${cwd}/node_modules/openstack-k8s`);
  symlinkSync(resolve("node_modules/@pulumi"), `${cwd}/node_modules/@pulumi`);
  const project = { name: "cloud-addons", runtime: { name: "nodejs", options: { typescript: false } } };
  writeFileSync(`${cwd}/Pulumi.yaml`, JSON.stringify(project));
  writeFileSync(`${cwd}/package.json`, JSON.stringify({ type: "module", main: "index.js" }));
  writeFileSync(`${cwd}/index.js`, `export * from ${JSON.stringify(resolve("test/live/support/cloud-addons.ts"))};`);
  const credentialCreation = openstack(
    "application",
    "credential",
    "create",
    `--secret=${SPECIAL_CHARACTER_SECRET}`,
    "-f",
    "json",
    "cloud-addons",
  );
  await Promise.all([up(), pulumi(ADDONS, "stack", "init", "test")]);
  credentialId = JSON.parse(await credentialCreation).id;
  await deployAddons(ADDONS);
  [clusterId, initialConfig] = await Promise.all([
    pulumi(ADDONS, "stack", "output", "clusterId"),
    readControllerConfig(CONTROLLERS[0]),
  ]);
  writeFileSync(`${cwd}/ca.crt`, initialConfig.ca);
  cloud = new OpenStack(await loginWith(initialConfig, credentialId, SPECIAL_CHARACTER_SECRET));
});

afterAll(async () => {
  const kinds = "namespaces,csidrivers,storageclasses,clusterroles,clusterrolebindings";
  const local = "deployments,secrets,serviceaccounts,roles,rolebindings,poddisruptionbudgets";
  await pulumi(ADDONS, "destroy", "--yes", "--skip-preview");
  await Promise.all([
    kubectl("delete", `${kinds},${local}`, "--namespace=kube-system", ADDON_SELECTOR),
    kubectl("delete", "service", "kept", "--ignore-not-found"),
  ]);
  for (const [service, path] of cleanupStack.toReversed()) {
    const tryDelete = async () => {
      await cloud.call(service, "DELETE", path).catch(ignoreStatus(400, 404, 409));
      return !(await cloud.get(service, path.split("?")[0]).catch(ignoreStatus(404)));
    };
    await vi.waitUntil(tryDelete, SLOW_POLL);
  }
  await openstack("application", "credential", "delete", "cloud-addons");
  rmSync(cwd, { recursive: true });
});

test("the API server accepts every object, with no unknown field", async () => {
  const { deployment } = JSON.parse(await pulumi(ADDONS, "stack", "export", "--show-secrets"));
  const items = deployment.resources
    .filter(({ type }) => type.startsWith("kubernetes:"))
    .map(({ inputs }) =>
      JSON.parse(JSON.stringify(inputs), (_, value) => (value?.plaintext ? JSON.parse(value.plaintext) : value)),
    );
  const flags = ["apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-"];
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  const output = await runCommand("kubectl", ["--kubeconfig", KUBECONFIG, ...flags], { input });
  expect(output).toContain("daemonset.apps/cinder-node serverside-applied");
  expect(await kubectl("get", "storageclasses")).toContain("cinder (default)");
});

test("kubelets mount all the pods' volumes, and lack only the images", async () => {
  const nodes = (await get("nodes")).items.length;
  const listWaitingReasons = async () =>
    (await get("pods", "--all-namespaces", ADDON_SELECTOR)).items.map(({ status }) =>
      /ErrImagePull|ImagePullBackOff/.test(status.containerStatuses?.[0].state.waiting?.reason) ? "no image" : status,
    );
  await expect.poll(listWaitingReasons).toEqual(Array(2 + 2 + nodes).fill("no image"));
});

test("each service account has the RBAC permissions that its containers use, and no more", async () => {
  const permissions = {
    "kube-system:cloud-controller": {
      "watch nodes": "yes",
      "patch services --all-namespaces": "yes",
      "patch services --subresource=status --all-namespaces": "yes",
      "update leases/cloud-controller --namespace=kube-system": "yes",
      "update leases/kube-scheduler --namespace=kube-system": "no",
      "delete nodes": "no",
      "get secrets --namespace=kube-system": "no",
    },
    "cinder-csi:cinder-controller": {
      "create persistentvolumes": "yes",
      "patch volumeattachments --subresource=status": "yes",
      "patch persistentvolumeclaims --subresource=status --all-namespaces": "yes",
      "update leases --namespace=cinder-csi": "yes",
      "update leases --namespace=kube-system": "no",
      "get secrets --namespace=cinder-csi": "no",
    },
    "cinder-csi:cinder-node": { "get secrets --namespace=cinder-csi": "no", "get nodes": "no" },
  };
  for (const [account, expected] of Object.entries(permissions)) {
    const checkAccess = async (request) => {
      const as = `--as=system:serviceaccount:${account}`;
      return [request, (await tryKubectl("auth", "can-i", as, ...request.split(" "))).stdout.trim()];
    };
    expect(Object.fromEntries(await Promise.all(Object.keys(expected).map(checkAccess))), account).toEqual(expected);
  }
});

test("the Secret's credential logs in, is restricted, and is not in the state in clear text", async () => {
  expect(initialConfig).toMatchObject({ region: "RegionTls", "auth-url": expect.stringMatching(/^https:/) });
  expect((await loginWith(initialConfig)).projectId).toBe(cloud.access.projectId);
  const [credentialJson, state] = await Promise.all([
    openstack("application", "credential", "show", "-f", "json", initialConfig["application-credential-id"]),
    pulumi(ADDONS, "stack", "export"),
  ]);
  expect(JSON.parse(credentialJson).unrestricted).toBe(false);
  expect(state).not.toContain(initialConfig["application-credential-secret"]);
  expect(state).not.toContain(btoa("[Global]\n"));
  expect(initialConfig.template.spec.containers[0].args).toContain(`--cluster-name=${clusterId}`);
});

test("a read-only user's preview finds nothing to change, after a refresh too", async () => {
  const reader = {
    ...buildCloudEnv(),
    OS_USERNAME: "reader",
    OS_PASSWORD: "reader",
    OS_USER_DOMAIN_NAME: "Default",
    OS_PROJECT_ID: cloud.access.projectId,
  };
  await runCommand(
    "pulumi",
    ["preview", "--refresh", "--expect-no-changes", "--non-interactive"],
    buildSpawnOptions(ADDONS, reader),
  );
});

test("a user who deploys with a restricted credential is told to set addons.cloudCredential", async () => {
  const { code, output } = await tryDeployAddons(
    { ...ADDONS, cloudCredential: { rotation: 1 } },
    {
      ...buildCloudEnv(),
      OS_APPLICATION_CREDENTIAL_ID: credentialId,
      OS_APPLICATION_CREDENTIAL_SECRET: SPECIAL_CHARACTER_SECRET,
    },
  );
  expect(output).toContain("set addons.cloudCredential.id and");
  expect(code).not.toBe(0);
  await loginWith(initialConfig);
});

test("a rotation creates the new credential first, restarts the pods, and revokes the old one", async () => {
  const log = await deployAddons({ ...ADDONS, cloudCredential: { rotation: 1 } });
  expect(log).toMatch(/ApplicationCredential \S+ created.*Deployment \S+ updated.*ApplicationCredential \S+ deleting/s);
  const configs = await Promise.all(CONTROLLERS.map(readControllerConfig));
  await Promise.all(configs.map((config) => loginWith(config)));
  expect(configs[0].template.metadata.annotations).not.toEqual(initialConfig.template.metadata.annotations);
  await expect(loginWith(initialConfig)).rejects.toThrow(/40[14]/);
});

test("the controller stays enabled while it has load balancers, and the user's secret is unchanged", async () => {
  const otherNetwork = await createResource("network", "/networks", "network", { name: "elsewhere" });
  const subnet = { network_id: otherNetwork.id, cidr: "10.8.0.0/24", ip_version: 4 };
  const otherPlacement = { vip_subnet_id: (await createResource("network", "/subnets", "subnet", subnet)).id };
  const listeners = [
    buildListener(formatLoadBalancerName("guest"), 80),
    { name: "theirs", protocol: "TCP", protocol_port: 81 },
  ];
  const annotations = { "loadbalancer.openstack.org/keep-floatingip": "true" };
  const [web, brought, kept, shared, data, other] = await Promise.all([
    createServiceResources("web"),
    createServiceResources("brought", "The shop's address"),
    createServiceResources("kept"),
    createLoadBalancer(formatLoadBalancerName("web", `${clusterId}0`), {
      ...otherPlacement,
      tags: ["theirs", formatLoadBalancerName("guest")],
      listeners,
    }),
    createVolume(clusterId, "data"),
    createVolume("another-cluster", "other"),
    apply({
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "kept", annotations },
      spec: { type: "LoadBalancer", ports: [{ port: 80 }] },
    }),
  ]);
  const group = await createResource("network", "/security-groups", "security_group", {
    name: "lb-sg-1234-default-web",
    description: `Security Group for default/web Service LoadBalancer in cluster ${clusterId}`,
  });
  const port = await createResource("network", "/ports", "port", {
    network_id: otherNetwork.id,
    security_groups: [group.id],
  });
  fixtures = { web, brought, kept, shared, data, other, group, port };

  const { code, output } = await tryDeployAddons({
    cinderCsi: true,
    cloudCredential: { id: credentialId, secret: SPECIAL_CHARACTER_SECRET },
  });
  expect(output).toMatch(/addons.cloudController is in use.*default\/web/s);
  expect(code).not.toBe(0);
  await loginWith(await readControllerConfig(CONTROLLERS[0]));
  expect(await web.balancer.read()).toMatchObject({ provisioning_status: "ACTIVE" });
  expect((await readControllerConfig(CONTROLLERS[1]))["application-credential-secret"]).toBe(SPECIAL_CHARACTER_SECRET);
  expect(await pulumi(ADDONS, "stack", "export")).not.toContain("c$HOME");
});

test("destroy stops the controller, deletes only the resources that it created, and lists what it keeps", async () => {
  const { web, brought, kept, shared, data, other, group, port } = fixtures;
  const log = await pulumi(ADDONS, "destroy", "--yes", "--skip-preview");
  expect(await kubectl("get", "deployments", "--namespace=kube-system", ADDON_SELECTOR, "--output=name")).toBe("");
  for (const deleted of [web.balancer, web.ip, brought.balancer, kept.balancer, group]) {
    expect(await deleted.read(), deleted.description).toBeUndefined();
  }
  for (const retained of [brought.ip, kept.ip, data, port]) expect(await retained.read(), retained.id).toBeDefined();
  expect(await shared.read()).toMatchObject({ tags: ["theirs"], listeners: [expect.anything()], pools: [] });
  expect(await cloud.list("network", "/networks", "networks", { name: "cloud-addons" })).toEqual([]);
  expect(log).toContain(`${data.id}  1 GiB  default/data`);
  expect(log).toContain(`${kept.ip.floating_ip_address}  default/kept`);
  expect(log).not.toContain(other.id);
  expect(await openstack("application", "credential", "list", "-f", "value", "-c", "Name")).not.toContain(clusterId);
});
