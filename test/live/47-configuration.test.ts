// Lab extras: crictl kubernetes-1.36 prometheus
/** One cluster with the settings of every component, pool and addon. Each test shows an effect on the running cluster. */
import { rmSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createCa, issueCertificate } from "../../components/pki/certificates.ts";
import { CHART_DIRECTORY, startChartRepository } from "./support/chart-repository.ts";
import { expectConsistent } from "./support/cloud.ts";
import {
  apply,
  get,
  kubectl,
  LAB_STATE,
  listResources,
  onServer,
  openstack,
  runCommand,
  runOpenstackJson,
  tryCommand,
  tryKubectl,
} from "./support/commands.ts";
import { parseCredentials, sendRequest } from "./support/load.ts";
import { buildPod, runInPod, startPods, WEB_CONTAINER } from "./support/objects.ts";
import { startResolver } from "./support/resolver.ts";
import { destroy, listServerIds, mergeSettings, pulumi, runCli, selectStack, tryPulumi, up } from "./support/stack.ts";
import { CURRENT_VERSION, PREVIOUS_VERSION } from "./support/versions.ts";

const CA_FILE = `${LAB_STATE}/charts-ca.crt`;
const [TOKEN, GREETING] = ["a-static-token-of-the-robot", "a secret # with $(signs)"];
const STORAGE_TAINT = { key: "dedicated", value: "storage", effect: "NoSchedule" };
const GATE_METRIC = /^kubernetes_feature_enabled\{name="ContextualLogging".*\} 0$/m;
let [stack, settings, ca, floatingIps, servers] = [];

const getNode = (pool) => stack.nodes.find((node) => node.pool === pool);
const runOnPool = (pool, command) => onServer(getNode(pool).name, command);
const getKubeletConfig = async (pool) =>
  JSON.parse(await kubectl("get", "--raw", `/api/v1/nodes/${getNode(pool).name}/proxy/configz`)).kubeletconfig;
const fetchFromMinion = (url) => runOnPool("default", `curl --silent --fail --insecure --max-time 10 ${url}`);
const createFloatingIp = async () => (await runOpenstackJson("floating", "ip", "create", "public")).floating_ip_address;

function buildSettings([charts, stubResolver, upstreamResolver]) {
  const chart = { chart: "greeter", version: "1.0.0" };
  return {
    featureGates: { ContextualLogging: false },
    podSecurity: { enforce: "baseline", exemptNamespaces: ["rook"] },
    kubelet: { config: { maxPods: 200, kubeReserved: { cpu: "120m" } }, arguments: { v: 2 } },
    api: { floatingIp: floatingIps[0], extraSans: ["api2.shop.example"] },
    network: { rules: [{ ports: 9100, from: ["203.0.113.0/24"], pools: ["storage"] }] },
    controlPlane: {
      count: 1,
      exposeMetrics: true,
      apiServer: {
        arguments: { "token-auth-file": "/etc/kubernetes/apiserver/tokens.csv" },
        files: { "tokens.csv": `${TOKEN},robot,robot\n` },
      },
      scheduler: { arguments: { "leader-elect-resource-name": "own-scheduler" } },
      etcd: { arguments: { "quota-backend-bytes": 4_000_000_000 }, volume: { sizeGiB: 1 } },
      controllerManager: {
        packaging: "native",
        user: "manager",
        group: "control",
        arguments: { "leader-elect-resource-name": "own-manager" },
        environment: { GOMAXPROCS: 7, NOTE: GREETING },
      },
    },
    minionPools: {
      default: { count: 1, floatingIps: true },
      storage: {
        count: 1,
        floatingIps: true,
        kubernetesVersion: PREVIOUS_VERSION,
        taints: [STORAGE_TAINT],
        kubelet: { config: { maxPods: 50 } },
        additionalNetworks: ["ceph"],
        securityGroups: ["ceph-clients"],
        sysctls: { "net.core.somaxconn": 5000 },
        runtimeHandlers: { tuned: { options: { SystemdCgroup: false, Root: "/run/tuned" } } },
      },
    },
    addons: {
      kubeProxy: { mode: "nftables" },
      dns: {
        stubDomains: { "corp.example": [stubResolver.endpoint] },
        upstreams: [upstreamResolver.endpoint],
        limits: { memory: "200Mi" },
        nodeSelector: { "openstack-k8s.io/pool": "storage" },
        tolerations: [{ key: "dedicated", operator: "Exists" }],
      },
      ingress: {
        pool: "storage",
        floatingIp: floatingIps[1],
        defaultCertificate: "kube-system/wildcard",
        redirectToHttps: true,
      },
      monitoring: { prometheus: true },
      helm: {
        local: {
          repository: CHART_DIRECTORY,
          chart: "greeter",
          values: { greeting: GREETING },
        },
        http: { repository: `https://${charts.host}`, ...chart, values: { greeting: "http" }, dependsOn: ["local"] },
        oci: { repository: `oci://${charts.host}/charts`, ...chart, values: { greeting: "oci" } },
      },
    },
  };
}

beforeAll(async () => {
  await destroy();
  ca = await createCa("Example CA", 86_400);
  writeFileSync(CA_FILE, ca.cert);
  process.env.SSL_CERT_FILE = CA_FILE;
  servers = await Promise.all([startChartRepository(ca), startResolver("192.0.2.1"), startResolver("192.0.2.2")]);
  [floatingIps] = await Promise.all([
    Promise.all([createFloatingIp(), createFloatingIp()]),
    openstack("network", "create", "ceph"),
    openstack("security", "group", "create", "ceph-clients"),
  ]);
  await Promise.all([
    openstack("subnet", "create", "ceph", "--network", "ceph", "--subnet-range", "192.168.9.0/24"),
    openstack("security", "group", "rule", "create", "ceph-clients", "--protocol", "tcp", "--dst-port", "9200"),
  ]);
  settings = buildSettings(servers);
  await selectStack();
  expect(await pulumi("preview", settings)).toMatch(/helm.sh\/v3:Release cluster-oci create/);
  stack = await up(settings);
});

afterAll(async () => {
  await destroy();
  await Promise.all([
    tryCommand("openstack", ["floating", "ip", "delete", ...floatingIps]),
    tryCommand("openstack", ["network", "delete", "ceph"]),
    tryCommand("openstack", ["security", "group", "delete", "ceph-clients"]),
  ]);
  for (const server of servers) server.stop();
  rmSync(CA_FILE);
});

async function expectControllerManager() {
  expect((await get("-n", "kube-system", "lease", "own-manager")).spec.holderIdentity).toBeTruthy();
  const metrics = await fetchFromMinion(`https://${getNode("control-plane").fixedAddress}:10257/metrics`);
  expect(metrics).toMatch(/^go_sched_gomaxprocs_threads 7$/m);
  expect(metrics).toMatch(GATE_METRIC);
  const environment = await runOnPool("control-plane", "tr '\\0' '\\n' < /proc/$(pgrep -f '^kube-controller')/environ");
  expect(environment.split("\n")).toContain(`NOTE=${GREETING}`);
}

describe("components", () => {
  test("up has waited for each Helm release, whose values the state does not show", async () => {
    expect((await get("-n", "local", "deployment", "greeter")).status.readyReplicas).toBe(1);
    for (const [namespace, text] of Object.entries({ local: GREETING, http: "http", oci: "oci" }))
      expect(atob((await get("-n", namespace, "secret", "greeting")).data.text)).toBe(text);
    const state = await runCommand("pulumi", ["stack", "export", "--stack", "dev"]);
    expect(state.match(new RegExp(`.*(a secret # with|${TOKEN}).*`, "g"))).toBeNull();
  });

  test("each kubelet has its pool's settings over the cluster's, over the defaults", async () => {
    expect(await getKubeletConfig("default")).toMatchObject({
      maxPods: 200,
      kubeReserved: { cpu: "120m", memory: expect.stringMatching(/^(29|3\d)\dMi$/) },
      evictionHard: { "nodefs.inodesFree": "5%" },
      shutdownGracePeriod: "30s",
      featureGates: { ContextualLogging: false },
      logging: { verbosity: 2 },
    });
    const { status } = await get("node", getNode("storage").name);
    expect([status.capacity.pods, status.nodeInfo.kubeletVersion]).toEqual(["50", `v${PREVIOUS_VERSION}`]);
    expect(await runOnPool("default", "cat $(find /sys/fs/cgroup -path '*pod*' -name pids.max)")).toContain("16384");
    expect(await runOnPool("default", "crictl ps")).toContain("kube-proxy");
  });

  test("the API server reads its file, has the further name, and has the feature gate", async () => {
    const options = { ca: parseCredentials(stack).ca, servername: "api2.shop.example" };
    const headers = { authorization: `Bearer ${TOKEN}` };
    const { body } = await sendRequest(`${stack.apiEndpoint}/api/v1/nodes`, { ...options, headers });
    expect(body).toContain('User \\"robot\\" cannot list');
    expect(await kubectl("get", "--raw", "/metrics")).toMatch(GATE_METRIC);
  });

  test("the scheduler and etcd have their flags, and Prometheus scrapes both", async () => {
    const { fixedAddress } = getNode("control-plane");
    expect((await get("-n", "kube-system", "lease", "own-scheduler")).spec.holderIdentity).toBeTruthy();
    expect(await fetchFromMinion(`https://${fixedAddress}:10259/metrics`)).toMatch(GATE_METRIC);
    expect(await fetchFromMinion(`http://${fixedAddress}:2381/metrics`)).toMatch(
      /^etcd_server_quota_backend_bytes 4e\+09$/m,
    );
    const command = ["wget", "-qO-", "http://localhost:9090/addons/prometheus/api/v1/query?query=up==1"];
    const listJobs = async () =>
      JSON.parse(await kubectl("exec", "-n", "kube-system", "deployment/prometheus", "--", ...command)).data.result.map(
        ({ metric }) => metric.job,
      );
    await expect.poll(listJobs, { timeout: 60_000 }).toEqual(expect.arrayContaining(["etcd", "kube-scheduler"]));
  });

  test("etcd's data is on a Cinder volume", async () => {
    expect(await runOnPool("control-plane", "findmnt -no FSTYPE /var/lib/etcd; ls /var/lib/etcd")).toBe("ext4\nmember");
    expect((await listResources("volume")).map(({ Size }) => Size)).toEqual([1]);
  });

  test("the native controller manager runs as its own user", async () => {
    const account = await runOnPool("control-plane", "ps -o user=,group= $(pgrep -f '^kube-controller')");
    expect(account.split(/\s+/)).toEqual(["manager", "control"]);
    await expectControllerManager();
  });

  test("a privileged pod is rejected, except in an exempt namespace", async () => {
    await kubectl("create", "namespace", "rook");
    const runPrivileged = (namespace) =>
      tryKubectl("run", "root", "-n", namespace, "--privileged", "--image=none", "--dry-run=server");
    expect((await runPrivileged("default")).output).toContain('violates PodSecurity "baseline');
    await expect.poll(async () => (await runPrivileged("rook")).code).toBe(0);
  });
});

describe("nodes and addons", () => {
  test("a pool has its further network with no default route, and its kernel parameter", async () => {
    expect(await runOnPool("storage", "ip -o route show default")).toMatch(/^default via 10\.0\.0\.1 [^\n]*$/);
    const [{ "Fixed IP Addresses": addresses }] = (await listResources("port")).filter(({ Name }) =>
      /-net0$/.test(Name),
    );
    expect(await runOnPool("storage", "ip -o -4 address show eth1")).toContain(`${addresses[0].ip_address}/24`);
    // OVN answers ARP for the network's metadata port.
    expect(await runOnPool("storage", "ping -c1 -W1 192.168.9.2 || ip neighbour show 192.168.9.2")).toContain("lladdr");
    expect(await runOnPool("storage", "sysctl -n net.core.somaxconn")).toBe("5000");
  });

  test.for([9100, 9200])("port %d is open on that pool only", async (port) => {
    const fetchStatus = async (pool) => (await sendRequest(`http://${getNode(pool).floatingAddress}:${port}/`)).status;
    for (const pool of ["default", "storage"])
      await runOnPool(pool, `systemd-run python3 -m http.server -d /srv ${port}`);
    await expect.poll(() => fetchStatus("storage")).toBe(200);
    expect(await fetchStatus("default")).toBe(0);
  });

  test("a RuntimeClass runs a pod with that pool's handler", async () => {
    await startPods(
      buildPod("tuned", { runtimeClassName: "tuned", tolerations: [STORAGE_TAINT], containers: [WEB_CONTAINER] }),
    );
    const { status } = await get("pod", "tuned");
    expect(await runOnPool("storage", "ls /run/tuned/k8s.io")).toContain(
      status.containerStatuses[0].containerID.split("//")[1],
    );
  });

  test("CoreDNS runs where it was placed, and forwards through kube-proxy's nftables to each resolver", async () => {
    const { items } = await get("-n", "kube-system", "pods", "-l", "k8s-app=kube-dns");
    expect(items.map(({ spec }) => [spec.nodeName, spec.containers[0].resources.limits])).toEqual([
      [getNode("storage").name, { memory: "200Mi" }],
    ]);
    expect(await runInPod("tuned", "nslookup -type=a wiki.corp.example.")).toContain("192.0.2.1");
    expect(await runInPod("tuned", "nslookup -type=a www.other.example.")).toContain("192.0.2.2");
    expect(await runOnPool("storage", "curl -s localhost:10249/proxyMode")).toBe("nftables");
    expect(await runOnPool("storage", "curl -s localhost:10249/metrics")).toMatch(GATE_METRIC);
    await kubectl("delete", "pod", "tuned", "--now");
  });

  test("the ingress runs on its pool, redirects to HTTPS, and loads a default certificate that comes later", async () => {
    expect([stack.apiAddress, stack.ingressAddress]).toEqual(floatingIps);
    const { items } = await get("-n", "kube-system", "pods", "-l", "k8s-app=ingress");
    expect(items.map(({ spec }) => spec.nodeName)).toEqual([getNode("storage").name]);
    expect((await sendRequest(`http://${stack.ingressAddress}/`)).status).toBe(301);

    const { cert, key } = await issueCertificate(ca, { hosts: ["*.shop.example"] }, 86_400);
    const metadata = { name: "wildcard", namespace: "kube-system" };
    await apply({ apiVersion: "v1", kind: "Secret", metadata, stringData: { "tls.crt": cert, "tls.key": key } });
    // A pod's update makes the kubelet refresh its volumes at once, not within a minute.
    await kubectl("annotate", "-n", "kube-system", "pods", "-l", "k8s-app=ingress", "refresh=1");
    const fetchPage = () =>
      sendRequest(`https://${stack.ingressAddress}/`, { ca: ca.cert, servername: "www.shop.example" });
    await expect.poll(fetchPage, { timeout: 120_000 }).toMatchObject({ status: 404 });
  });
});

describe("changes", () => {
  test("a second up changes nothing, and the command finds the cluster healthy", async () => {
    await pulumi("up", settings, "--expect-no-changes");
    expect(JSON.parse(await runCli("status", "--json")).isHealthy).toBe(true);
  });

  test("a bad flag stops at the first new server, which names it", async () => {
    const badFlag = {
      controlPlane: { scheduler: { arguments: { "no-such-flag": 1 } } },
      kubelet: { config: { maxPods: 201 } },
    };
    const { code, output } = await tryPulumi("up", mergeSettings(settings, badFlag));
    expect(code).not.toBe(0);
    expect(output).toMatch(/kube-scheduler rejects controlPlane.scheduler.arguments.*unknown flag: --no-such-flag/s);
    expect((await get("nodes")).items.map(({ metadata }) => metadata.name).sort()).toEqual(
      stack.nodes.map(({ name }) => name).sort(),
    );
  });

  test("the container packaging takes an image, and the change rolls only the control plane", async () => {
    const image = `registry.lab.example/kube-controller-manager:v${CURRENT_VERSION}`;
    const controllerManager = { packaging: "container", user: null, group: null, image };
    const before = stack;
    settings = mergeSettings(settings, {
      controlPlane: { controllerManager },
      addons: { ingress: { floatingIp: null } },
    });
    stack = await up(settings);
    expect(stack.nodes.filter(({ serverId }) => !listServerIds(before).includes(serverId))).toEqual([
      getNode("control-plane"),
    ]);
    const pod = await get("-n", "kube-system", "pod", `kube-controller-manager-${getNode("control-plane").name}`);
    expect(pod.spec.containers[0].image).toBe(image);
    await expect.poll(() => expectControllerManager().then(() => true), { timeout: 60_000 }).toBe(true);
    await expectConsistent(stack);
  });

  test("the ingress has meanwhile moved to a floating IP of the stack's", async () => {
    expect(floatingIps).not.toContain(stack.ingressAddress);
    expect((await sendRequest(`http://${stack.ingressAddress}/`)).status).toBe(301);
  });

  test("destroy works with the control plane dead, and leaves the existing floating IPs", async () => {
    await openstack("server", "delete", "--wait", getNode("control-plane").serverId);
    await destroy();
    const remaining = await listResources("floating", "ip");
    expect(remaining.map((ip) => [ip["Floating IP Address"], ip.Port]).sort()).toEqual(
      floatingIps.map((address) => [address, null]).sort(),
    );
    expect(await listResources("volume")).toEqual([]);
  });
});
