/** A cluster in the user's own subnet, with a company's CA and OIDC issuer, zones, Cinder and a bastion. */
import { X509Certificate } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectConsistent, expectEmptyProject, findNodesWithAddress, getClusterUid } from "./support/cloud.ts";
import {
  apply,
  get,
  kubectl,
  LAB_STATE,
  listResources,
  onServer,
  openstack,
  runAsAdmin,
  runCommand,
  runOpenstackJson,
  tryCommand,
} from "./support/commands.ts";
import { startIssuer } from "./support/issuer.ts";
import { deployShop, parseCredentials, removeShop, sendRequest } from "./support/load.ts";
import { BUSYBOX_IMAGE } from "./support/objects.ts";
import {
  destroy,
  listControlPlanes,
  listMinions,
  listServerIds,
  mergeSettings,
  pulumi,
  tryPulumi,
  up,
} from "./support/stack.ts";

const [DNS_NAME, CIDR] = ["api.k8s.lab.example", "192.168.7.0/24"];
const HOSTS_FILE = `${LAB_STATE}/hosts/api`;
const directory = mkdtempSync(`${LAB_STATE}/office-`);
const readTextFile = (name) => readFileSync(`${directory}/${name}`, "utf8");
let [stack, settings, issuer] = [];

const KEYGEN_SCRIPT = `
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=Root -keyout root.key -out root.crt
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=Clusters -CA root.crt -CAkey root.key -keyout ca.key -out ca.crt
  openssl rsa -traditional -in ca.key -out ca.key
  ssh-keygen -q -t ed25519 -N '' -f id`;

beforeAll(async () => {
  await destroy();
  issuer = await startIssuer();
  await Promise.all([
    runCommand("sh", ["-ec", KEYGEN_SCRIPT], { cwd: directory }),
    openstack("network", "create", "office"),
  ]);
  await Promise.all([
    openstack("subnet", "create", "office", "--network", "office", "--subnet-range", CIDR),
    openstack("router", "create", "office", "--external-gateway", "public"),
  ]);
  const data = { path: "/mnt/data", sizeGiB: 1, cinder: true, volumeType: "fast" };
  settings = {
    protect: true,
    network: {
      subnet: "office",
      nodeCidr: CIDR,
      rules: [{ ports: "10250-10251", from: ["203.0.113.1/32"], nodes: "minions" }],
    },
    certificates: { authority: { certificate: readTextFile("ca.crt"), privateKey: readTextFile("ca.key") } },
    trustedCas: [issuer.ca],
    api: { dnsName: DNS_NAME, oidc: { issuerUrl: issuer.url, clientId: "kubernetes" }, audit: { enabled: true } },
    ssh: { user: "ops", publicKey: readTextFile("id.pub") },
    bastion: { allowedCidrs: ["203.0.113.0/24"] },
    controlPlane: { count: 1, flavor: "m1.diskless", rootVolume: { sizeGiB: 2 } },
    minionPools: {
      default: {
        availabilityZones: ["az1", "az2"],
        serverGroup: "anti-affinity",
        floatingIps: true,
        nodes: { 1: { localVolumes: { data } } },
      },
    },
  };
});

afterAll(async () => {
  await tryCommand("pulumi", ["state", "unprotect", "--all", "--yes", "--stack", "dev"]);
  await destroy();
  await tryCommand("openstack", ["router", "remove", "subnet", "office", "office"]);
  await Promise.all([openstack("router", "delete", "office"), openstack("network", "delete", "office")]);
  issuer?.stop();
  for (const path of [directory, HOSTS_FILE]) rmSync(path, { recursive: true, force: true });
});

async function expectPreviewFailure(changes) {
  const { code, output } = await tryPulumi("preview", mergeSettings(settings, changes));
  expect(code).not.toBe(0);
  return output;
}

const withVolume = (data) => ({ minionPools: { default: { nodes: { 1: { localVolumes: { data } } } } } });

test("a wrong CIDR, a subnet with no router and an unknown zone are rejected together", async () => {
  await tryCommand("pulumi", ["stack", "select", "--create", "dev"]);
  const output = await expectPreviewFailure({
    network: { nodeCidr: null },
    controlPlane: { availabilityZones: ["az9"] },
  });
  expect(output).toContain(`Use the subnet's CIDR, ${CIDR}.`);
  expect(output).toContain("No router connects it to an external network");
  expect(output).toMatch(/controlPlane.availabilityZones is "az9". Use some of .*az1/);
});

test("the cluster is created in it, and serves an app", async () => {
  await openstack("router", "add", "subnet", "office", "office");
  stack = await up(settings);
  writeFileSync(HOSTS_FILE, `${stack.apiAddress} ${DNS_NAME}\n`);
  expect(stack.apiEndpoint).toBe(`https://${DNS_NAME}:6443`);
  await expect.poll(() => kubectl("get", "--raw", "/readyz")).toBe("ok");
  await expectConsistent(stack);
  expect((await listResources("router")).map(({ Name }) => Name)).toEqual(["office"]);
  await deployShop(stack);
  await removeShop();
});

test("its certificates come from the user's intermediate CA", async () => {
  const { ca, cert } = parseCredentials(stack);
  expect(ca.toString()).toBe(readTextFile("ca.crt"));
  expect(new X509Certificate(cert).issuer).toBe("CN=Clusters");
});

test("an ID token logs in, and the audit log records the user, with no Secret's content", async () => {
  await kubectl("create", "clusterrolebinding", "viewers", "--clusterrole=view", "--group=oidc:viewers");
  await kubectl("create", "secret", "generic", "planted", "--from-literal=key=planted-value");
  const fetchStatusWithToken = async (claims) => {
    const headers = { authorization: `Bearer ${issuer.token({ sub: "someone", aud: "kubernetes", ...claims })}` };
    return (
      await sendRequest(`${stack.apiEndpoint}/api/v1/pods`, {
        ca: readTextFile("ca.crt"),
        allowPartialTrustChain: true,
        headers,
      })
    ).status;
  };
  await expect.poll(() => fetchStatusWithToken({ groups: ["viewers"] })).toBe(200);
  expect([
    await fetchStatusWithToken({ groups: ["system:masters"] }),
    await fetchStatusWithToken({ aud: "other", groups: ["viewers"] }),
  ]).toEqual([403, 401]);
  const log = await onServer(
    listControlPlanes(stack)[0].name,
    "grep -e oidc: -e planted /var/log/kubernetes/audit.log",
  );
  expect(log).toContain('"username":"oidc:someone"');
  expect(log).toContain('"name":"planted"');
  expect(log).not.toContain(btoa("planted-value"));
});

test("SSH reaches a node through the bastion only, and a further rule opens its port", async () => {
  const [{ name, fixedAddress, floatingAddress }] = listMinions(stack);
  const options = `IdentityFile ${directory}/id\nUser ops\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nConnectTimeout 3\n`;
  writeFileSync(`${directory}/config`, options);
  const ssh = (...args) => runCommand("ssh", ["-F", `${directory}/config`, ...args, "hostname"]);
  expect(await ssh("-J", stack.bastionAddress, fixedAddress)).toBe(name);
  await expect(ssh(floatingAddress)).rejects.toThrow("timed out");
  const kubelet = await sendRequest(`https://${floatingAddress}:10250/pods`, { rejectUnauthorized: false });
  expect([kubelet.status, (await sendRequest(`http://${floatingAddress}:10256/healthz`)).status]).toEqual([401, 0]);
});

test("nodes are in their zones, groups and on their volumes, with zone labels and provider IDs", async () => {
  const nodes = await Promise.all(listMinions(stack).map(({ name }) => get("node", name)));
  expect(nodes.map(({ metadata }) => metadata.labels["topology.kubernetes.io/zone"])).toEqual(["az1", "az2"]);
  expect(nodes.map(({ spec }) => spec.providerID)).toEqual(
    listMinions(stack).map(({ serverId }) => `openstack:///${serverId}`),
  );
  const groups = await runOpenstackJson("server", "group", "list", "--long");
  const antiAffinityGroup = groups.find((group) => String(group.Policies ?? group.Policy) === "anti-affinity");
  for (const { serverId } of listMinions(stack)) expect(String(antiAffinityGroup.Members)).toContain(serverId);
  const attachedServerIds = (await listResources("volume")).map((volume) => volume["Attached to"][0].server_id);
  expect(attachedServerIds.sort()).toEqual(
    [listControlPlanes(stack)[0].serverId, listMinions(stack)[1].serverId].sort(),
  );
});

const runInDatabase = (command) => kubectl("exec", "database-0", "--", "sh", "-c", command);

test("a Cinder volume's data persists across a roll, which also extends the volume", async () => {
  const selector = { matchLabels: { app: "database" } };
  const volumeMounts = [{ name: "data", mountPath: "/data" }];
  const containers = [{ name: "main", image: BUSYBOX_IMAGE, command: ["sleep", "inf"], volumeMounts }];
  const claim = {
    storageClassName: "local",
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "1Gi" } },
  };
  await apply({
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { name: "database" },
    spec: {
      selector,
      template: { metadata: { labels: selector.matchLabels }, spec: { containers, terminationGracePeriodSeconds: 1 } },
      volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
    },
  });
  await expect.poll(() => runInDatabase("echo precious > /data/row; echo written")).toBe("written");

  const [before, uid] = [stack, await getClusterUid()];
  settings = mergeSettings(settings, withVolume({ sizeGiB: 2 }), { api: { audit: { sizeMiB: 500 } } });
  stack = await up(settings);
  expect(listServerIds(stack).map((id) => listServerIds(before).includes(id))).toEqual([false, true, false]);
  await expect.poll(() => runInDatabase("cat /data/row")).toBe("precious");
  expect(Number(await runInDatabase("df -m /data | awk 'END { print $(NF-4) }'"))).toBeGreaterThan(1500);
  expect(await getClusterUid()).toBe(uid);
  await expectConsistent(stack);
  const api = (await runOpenstackJson("port", "show", "dev-api")).fixed_ips[0].ip_address;
  expect(await findNodesWithAddress(api, listControlPlanes(stack))).toHaveLength(1);
  expect(await listResources("volume")).toHaveLength(2);
});

test("and a reboot", async () => {
  const { name } = listMinions(stack)[1];
  await runInDatabase("sync");
  await openstack("server", "reboot", "--hard", "--wait", name);
  await expect.poll(() => onServer(name, "systemctl is-active kubelet >&2; cat /mnt/data/row")).toBe("precious");
});

test("another run changes nothing, also after a refresh", () =>
  pulumi("up", settings, "--refresh", "--expect-no-changes"));

test("changes that would delete the data, or alter immutable settings, are rejected", async () => {
  const authority = { certificate: readTextFile("root.crt"), privateKey: readTextFile("root.key") };
  const output = await expectPreviewFailure({
    ...withVolume(null),
    api: { mode: "octavia" },
    certificates: { authority },
  });
  expect(output).toMatch(
    /deletes the volume at \/mnt\/data of default-1, and with it the data of default\/data-database-0/,
  );
  expect(output).toMatch(/api.mode is "octavia". A cluster with servers cannot change it/);
  expect(output).toContain("The stack has another CA already");
});

test("destroy deletes nothing while the stack is protected, and then leaves the user's network", async () => {
  async function listResourceUrns() {
    const { resources } = JSON.parse(await runCommand("pulumi", ["stack", "export", "--stack", "dev"])).deployment;
    return resources
      .filter(({ type }) => /^(openstack|kubernetes):/.test(type))
      .map(({ urn }) => urn)
      .sort();
  }
  const before = await listResourceUrns();
  expect((await tryPulumi("destroy", settings)).output).toContain("protect");
  expect(await listResourceUrns()).toEqual(before);
  await up({ ...settings, protect: false });
  await runAsAdmin("server", "set", "--state", "error", (await runOpenstackJson("server", "show", "dev-bastion")).id);
  await destroy();
  // The ports with no name are the router's and the DHCP agent's.
  await expectEmptyProject("network office", "router office", "port ");
});
