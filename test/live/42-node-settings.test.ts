import { readFileSync } from "node:fs";
import { request as forward } from "node:http";
import { createServer } from "node:https";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createCa, issueCertificate } from "../../components/pki/certificates.ts";
import { expectConsistent, readConsoleLog } from "./support/cloud.ts";
import { apply, get, isReady, kubectl, LAB_STATE, onServer, openstack } from "./support/commands.ts";
import { buildPod, runInPod, startPods, WEB_CONTAINER } from "./support/objects.ts";
import { destroy, listMinions, listServerIds, mergeSettings, tryPulumi, up } from "./support/stack.ts";

const PROXY_PASSWORD = "-Lab_pass.w0rd-";
const CREDENTIALS = { username: "team", password: "p#a$s%s'w\"ord" };
const REGISTRY = "203.0.113.1:5443";
let [stack, settings, registry] = [];

/** The lab's registry behind a private CA and a password, under a path that the mirror lacks. */
async function startRegistry(ca) {
  const server = createServer(await issueCertificate(ca, { hosts: ["203.0.113.1"] }, 86_400), (request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(`${CREDENTIALS.username}:${CREDENTIALS.password}`)}`) {
      return response.writeHead(401, { "www-authenticate": 'Basic realm="private"' }).end();
    }
    const url = `http://203.0.113.1:5000${request.url.replace("/private/", "/library/")}`;
    request.pipe(
      forward(url, { method: request.method, headers: request.headers }, (upstream) =>
        upstream.pipe(response.writeHead(upstream.statusCode, upstream.headers)),
      ),
    );
  });
  return server.listen(5443, "203.0.113.1");
}

beforeAll(async () => {
  const ca = await createCa("Example CA", 86_400);
  registry = await startRegistry(ca);
  settings = {
    controlPlane: { count: 1 },
    addons: { ingress: false },
    api: { port: 443 },
    // Servers reach this address only through the proxy.
    mirrors: {
      files: "http://203.0.113.3:8080",
      apt: "http://203.0.113.3:8080/debian",
      registries: { default: "http://203.0.113.3:5000" },
    },
    proxy: { http: `http://lab:${PROXY_PASSWORD}@203.0.113.1:3128`, noProxy: ["203.0.113.1"] },
    trustedCas: [ca.cert],
    registryCredentials: { [REGISTRY]: CREDENTIALS },
    ntpServers: ["time.lab.example"],
    ssh: {
      user: "ops",
      publicKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops",
    },
    minionPools: {
      default: {
        floatingIps: true,
        labels: { tier: "web", "node-role.kubernetes.io/web": "" },
        taints: [{ key: "dedicated", value: "web", effect: "NoSchedule" }],
        metadata: { team: "shop" },
        cloudInit: [
          "#cloud-config\npackages: [htop]\nwrite_files: [{path: /etc/greeting, content: grüße}]",
          "#!/bin/sh\necho ran > /etc/script",
        ],
        nodes: { 1: { labels: { disk: "local" }, localVolumes: { data: { path: "/mnt/data", sizeGiB: 1 } } } },
      },
    },
  };
  await destroy();
  stack = await up(settings);
});
afterAll(() => registry?.close());

const tolerationSpec = { tolerations: [{ key: "dedicated", operator: "Exists" }] };

test("nodes install everything through a proxy that requires a password", async () => {
  const [{ name, serverId }] = listMinions(stack);
  await expect(onServer(name, "curl -sf -m3 http://203.0.113.3:8080/")).rejects.toThrow();
  const log = readFileSync(`${LAB_STATE}/log/proxy.log`, "utf8");
  for (const path of ["8080/dl.k8s.io", "8080/debian/pool", "5000/v2/kube-proxy"])
    expect(log).toContain(`203.0.113.3:${path}`);
  expect(log).not.toContain("10.0.0.2:");
  expect(readConsoleLog(serverId)).not.toContain(PROXY_PASSWORD);
  await expectConsistent(stack);
});

test("a node has its SSH key, NTP servers, metadata, floating IP and the user's own parts", async () => {
  const [{ name, floatingAddress }] = listMinions(stack);
  expect(await onServer(name, "cat ~ops/.ssh/authorized_keys")).toContain(settings.ssh.publicKey);
  expect(await onServer(name, "grep -rh time.lab.example /etc/systemd /etc/chrony || true")).toContain(
    "time.lab.example",
  );
  expect(await onServer(name, "cat /etc/greeting /etc/script; command -v htop")).toBe("grüßeran\n/usr/bin/htop");
  const server = JSON.parse(await openstack("server", "show", name, "-f", "json"));
  expect(JSON.stringify(server.properties)).toContain("shop");
  expect(JSON.stringify(server.addresses)).toContain(floatingAddress);
});

test("a pod pulls from a registry with a private CA and a password", async () => {
  await startPods(
    buildPod("private", {
      ...tolerationSpec,
      containers: [{ ...WEB_CONTAINER, image: `${REGISTRY}/private/busybox:1.37` }],
    }),
  );
  expect(await kubectl("logs", "private")).toBe("serving");
  await kubectl("delete", "pod", "private");
});

test("edits to labels, taints and metadata, removals too, reach running nodes", async () => {
  const [first, second] = listMinions(stack);
  const before = await get("node", second.name);
  expect(before.metadata.labels).toMatchObject({ tier: "web", disk: "local", "node-role.kubernetes.io/web": "" });
  expect(before.spec.taints).toEqual(settings.minionPools.default.taints);
  expect((await get("node", first.name)).metadata.labels).not.toHaveProperty("disk");
  await kubectl("label", "node", second.name, "foreign=stays");
  await kubectl("taint", "node", second.name, "foreign:PreferNoSchedule");

  settings = mergeSettings(settings, {
    minionPools: { default: { labels: { tier: null, zone: 7 }, taints: [], metadata: { team: "till" } } },
  });
  expect(listServerIds(await up(settings))).toEqual(listServerIds(stack));
  const after = await get("node", second.name);
  expect(after.metadata.labels).toMatchObject({ zone: "7", disk: "local", foreign: "stays" });
  expect(after.metadata.labels).not.toHaveProperty("tier");
  expect(after.spec.taints).toEqual([{ key: "foreign", effect: "PreferNoSchedule" }]);
  expect(await openstack("server", "show", second.name, "-f", "value", "-c", "properties")).toMatch(/till/);
});

test("data in a local volume survives the pod's restart and the node's reboot", async () => {
  const { name } = listMinions(stack)[1];
  const spec = {
    storageClassName: "local",
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "1Gi" } },
  };
  await apply({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "ledger" }, spec });
  const volumePod = buildPod("keeper", {
    containers: [{ ...WEB_CONTAINER, volumeMounts: [{ name: "data", mountPath: "/data" }] }],
    volumes: [{ name: "data", persistentVolumeClaim: { claimName: "ledger" } }],
  });
  await startPods(volumePod);
  await runInPod("keeper", "echo 42 > /data/sum; sync");
  await kubectl("delete", "pod", "keeper");
  await startPods(volumePod);
  expect((await get("pod", "keeper")).spec.nodeName).toBe(name);
  expect(await runInPod("keeper", "cat /data/sum")).toBe("42");

  await openstack("server", "reboot", "--hard", name);
  await expect
    .poll(
      async () =>
        get("pod", "keeper").then((item) => item.status.containerStatuses[0].restartCount > 0 && isReady(item)),
      { timeout: 180_000 },
    )
    .toBe(true);
  expect(await runInPod("keeper", "cat /data/sum")).toBe("42");
});

test("a change that would delete that data is rejected, unless the user names the node", async () => {
  const { name } = listMinions(stack)[1];
  const smaller = mergeSettings(settings, { minionPools: { default: { count: 1, nodes: null } } });
  for (const change of [smaller, mergeSettings(settings, { flavor: "m1.medium" })]) {
    const { code, output } = await tryPulumi("preview", change);
    expect(code).not.toBe(0);
    expect(output).toContain(`This change deletes ${name}, and with it the data of default/ledger`);
  }
  stack = await up({ ...smaller, discardLocalData: [name] });
  await expectConsistent(stack);
  await destroy();
});
