import * as fc from "fast-check";
import { expect, test } from "vitest";
import { buildCoreDnsManifests } from "../../components/addons/dns.ts";
import { applyUserPodSettings } from "../../components/addons/pod-settings.ts";
import { buildClusterConfiguration } from "../../components/cloud-init/cluster-configuration.ts";
import { buildKubeletConfig } from "../../components/model/kubelet.ts";
import { createsServer } from "../../components/plan/types.ts";
import { getNodeSpec } from "../../components/spec/node-specs.ts";
import { runBash } from "./support/machine.ts";
import { buildNode, findNodeFile } from "./support/node-files.ts";
import { buildEmptyState, buildLiveState, planSettings } from "./support/observed-state.ts";
import {
  buildPoolSettings,
  buildSpec,
  catchSettingsError,
  REQUIRED_SETTINGS,
  SEEDED_RUNS,
} from "./support/settings.ts";

const withFlags = (component, flags) => ({ controlPlane: { [component]: { arguments: flags } } });
const withApi = (settings) => ({ api: { ...REQUIRED_SETTINGS.api, ...settings } });
const withRelease = (settings) => ({ addons: { helm: { shop: { repository: "./charts", ...settings } } } });

test.for([
  [
    { kubelet: { config: { maxPod: 200 } } },
    "kubelet.config.maxPod is 200. There is no such key. Did you mean maxPods?",
  ],
  [{ kubelet: { config: { syncFrequency: 30 } } }, "kubelet.config.syncFrequency is 30. Use a duration with its unit"],
  [
    buildPoolSettings({ kubelet: { config: { port: 1 } } }),
    "minionPools.web.kubelet.config.port is 1. The stack relies",
  ],
  [{ kubelet: { arguments: { "node-ip": "10.0.0.9" } } }, 'kubelet.arguments.node-ip is "10.0.0.9". The stack relies'],
  [{ kubelet: { arguments: { "resolv-conf": "/a b" } } }, "Use no space"],
  [{ featureGates: { Some: "maybe" } }, 'featureGates.Some is "maybe". Use true or false.'],
  [
    withFlags("apiServer", { "anonymous-auth": false }),
    'apiServer.arguments.anonymous-auth is "false". The stack relies',
  ],
  [withFlags("apiServer", { "authorization-mode": "RBAC" }), "The cluster needs Node and RBAC"],
  [withFlags("apiServer", { "disable-admission-plugins": ["ServiceAccount"] }), "The cluster needs ServiceAccount"],
  [withFlags("apiServer", { "runtime-config": "api/all=false" }), "The cluster needs the stable APIs"],
  [withFlags("apiServer", { "audit-webhook-config-file": "/etc/a.yaml" }), "Put it in controlPlane.apiServer.files"],
  [withFlags("scheduler", { "leader-elect": false }), "Several schedulers need the value true"],
  [withFlags("etcd", { "data-dir": "/data" }), 'controlPlane.etcd.arguments.data-dir is "/data". The stack relies'],
  [{ controlPlane: { controllerManager: { user: "kube" } } }, "The container packaging does not use it"],
  [{ controlPlane: { apiServer: { files: { "../a": "text" } } } }, "Use a file name"],
  [buildPoolSettings({ kubernetesVersion: "1.35.0" }), "Use 1.33.0 to 1.34.3."],
  [buildPoolSettings({ sysctls: { "net.ipv4.ip_forward": 0 } }), "The pod network or the kubelet sets it"],
  [buildPoolSettings({ sysctls: { "vm.swappiness": "1\nkernel.panic = 0" } }), "one line of text"],
  [{ network: { rules: [{ ports: 80, from: ["10.9.0.0/16"], pools: ["wbe"] }] } }, "There is no such pool"],
  [withApi({ public: false, floatingIp: "203.0.113.50" }), 'api.floatingIp is "203.0.113.50". api.public'],
  [{ addons: { dns: { stubDomains: { "a {": ["10.0.0.2"] } } } }, "Use a lowercase domain"],
  [{ addons: { dns: { limits: { memory: "10Mi" } } } }, "It is less than requests.memory"],
  [{ addons: { dns: { nodeSelector: { tier: "infra" } } } }, "It selects no node"],
  [{ addons: { kubeProxy: { nodeSelector: { "openstack-k8s.io/pool": "default" } } } }, "Every node of the routed"],
  [{ addons: { ingress: { pool: "edge" } } }, 'addons.ingress.pool is "edge". It selects no node'],
  [{ addons: { ingress: { defaultCertificate: "shop/tls" } } }, "Use kube-system/NAME"],
  [{ addons: { ingress: { extraPorts: [10250] } } }, "The nodes themselves use that port"],
  [withRelease({ repository: "oci://registry.example/charts" }), "addons.helm.shop.version is not set"],
  [withRelease({ dependsOn: ["shop"] }), "That forms a cycle with shop"],
])("%j is rejected", ([settings, expected]) => {
  expect(catchSettingsError(() => buildSpec(settings)).message).toContain(expected);
});

const POOLS = { web: { count: 1 }, batch: { count: 1, kubelet: { config: { maxPods: 50 } } } };
const withWebPool = (settings) => ({ minionPools: { ...POOLS, web: { count: 1, ...settings } } });

test.for([
  [{ featureGates: { Some: true } }, ["control-plane", "web", "batch"]],
  [{ kubelet: { config: { maxPods: 200 } } }, ["control-plane", "web"]],
  [{ controlPlane: { kubelet: { arguments: { v: 2 } } } }, ["control-plane"]],
  [withWebPool({ kubelet: { config: { enforceNodeAllocatable: [] } } }), ["web"]],
  [withWebPool({ sysctls: { "vm.swappiness": 1 } }), ["web"]],
  [withWebPool({ runtimeHandlers: { other: {} } }), ["web"]],
  [withFlags("etcd", { "snapshot-count": 5000 }), ["control-plane"]],
  [{ podSecurity: { enforce: "baseline" } }, ["control-plane"]],
  [withApi({ extraSans: ["api.example"] }), ["control-plane"]],
  [{ kubernetesVersion: "1.35.1", ...withWebPool({ kubernetesVersion: "1.34.3" }) }, ["control-plane", "batch"]],
  [withWebPool({ kubernetesVersion: "1.34.3" }), []],
  [{ rotation: { kubeconfig: 1 }, addons: { kubeProxy: { mode: "nftables" } } }, []],
])("%j rolls %j", ([settings, expected]) => {
  const { nodes } = planSettings({ minionPools: POOLS, ...settings }, buildLiveState({ minionPools: POOLS }));
  expect([...new Set([...nodes.values()].filter(createsServer).map(({ nodeSpec }) => nodeSpec.pool))]).toEqual(
    expected,
  );
});

test("a held pool blocks an upgrade that would leave it four minors behind", () => {
  const state = buildLiveState({ kubernetesVersion: "1.36.1", ...buildPoolSettings({ kubernetesVersion: "1.33.0" }) });
  const { message } = catchSettingsError(() =>
    planSettings({ kubernetesVersion: "1.37.0", ...buildPoolSettings({}) }, state),
  );
  expect(message).toContain("Minions still run 1.33.0");
});

test.for([
  [{ cores: 1, ramMiB: 1024 }, "50m", "256Mi", "100Mi"],
  [{ cores: 4, ramMiB: 16_384 }, "80m", "870Mi", "254Mi"],
  [{ cores: 96, ramMiB: 786_432 }, "1000m", "8192Mi", "1024Mi"],
])("a flavor of %j reserves %s and %s, and evicts below %s", ([flavor, cpu, memory, threshold]) => {
  const spec = buildSpec();
  expect(buildKubeletConfig(spec, getNodeSpec(spec, "default", 0), flavor)).toMatchObject({
    kubeReserved: { cpu, memory },
    evictionHard: { "memory.available": threshold },
  });
});

test("the API server keeps NodeRestriction and the default issuer, and its flags are not expanded", () => {
  const flags = { "enable-admission-plugins": "AlwaysPullImages", "service-account-issuer": "https://a.example/$(B)" };
  const { extraArgs } = buildClusterConfiguration(buildSpec(withFlags("apiServer", flags)), "", "").apiServer;
  expect(extraArgs.filter(({ name }) => name in flags).map(({ value }) => value)).toEqual([
    "NodeRestriction,AlwaysPullImages",
    "https://a.example/$$(B)",
    "https://kubernetes.default.svc.cluster.local",
  ]);
});

test("any flag and variable reaches the node's shell as it was written", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."a \"'`$\\#;()*!"), minLength: 1 });
  await fc.assert(
    fc.asyncProperty(text, async (value) => {
      const controllerManager = { packaging: "native", arguments: { a: value }, environment: { B: value } };
      const node = buildNode({ controlPlane: { controllerManager } }, "control-plane");
      const files = ["node.env", "default/kube-controller-manager"].map((name) => findNodeFile(node, name)).join("");
      const { stdout } = await runBash(`${files}printf '%s\\n' "\${CONTROLLER_MANAGER_FLAGS[@]}" "$B"`);
      expect(stdout).toBe(`--a=${value}\n${value}\n`);
    }),
    { ...SEEDED_RUNS, numRuns: 20 },
  );
});

test("an addon that its selector leaves one node runs one replica there", () => {
  const nodeSelector = { "openstack-k8s.io/pool": "web" };
  const spec = buildSpec({ ...buildPoolSettings({}), addons: { dns: { nodeSelector, limits: { cpu: 1 } } } });
  const { replicas, template } = applyUserPodSettings(buildCoreDnsManifests(spec), spec, "dns").at(-1).spec;
  expect([replicas, template.spec.topologySpreadConstraints]).toEqual([1, undefined]);
  expect(template.spec).toMatchObject({ nodeSelector, containers: [{ resources: { limits: { cpu: "1" } } }] });
});

const FLOATING_IP = { id: "ip-1", address: "203.0.113.50", networkId: "net-1", portId: null, tags: [] };

test.for([
  [[], "The project has no such floating IP"],
  [[{ ...FLOATING_IP, portId: "port-9" }], "It is associated with the port port-9"],
  [[{ ...FLOATING_IP, networkId: "net-2" }], "It is not in public"],
])("the floating IPs %j are rejected", ([existingFloatingIps, expected]) => {
  const state = buildEmptyState({ existingFloatingIps });
  expect(catchSettingsError(() => planSettings(withApi({ floatingIp: FLOATING_IP.address }), state)).message).toContain(
    expected,
  );
});

test("an additional network may not overlap the cluster's ranges", () => {
  const state = buildEmptyState({ additionalNetworks: [{ id: "n", name: "ceph", subnet: { cidr: "10.96.0.0/24" } }] });
  const { message } = catchSettingsError(() =>
    planSettings(buildPoolSettings({ additionalNetworks: ["ceph"] }), state),
  );
  expect(message).toContain("overlaps network.serviceCidr");
});
