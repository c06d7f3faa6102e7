// Lab extras: vm-debian-12 vm-debian-13
/** A minion with Debian's own kernel, beside a control plane in a container. Software emulation makes it slow. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { apply, get, isReady, kubectl, runOpenstackJson } from "./support/commands.ts";
import { buildPod, buildService, runInPod, WEB_CONTAINER } from "./support/objects.ts";
import { destroy, listControlPlanes, listMinions, up } from "./support/stack.ts";

const SLOW = { timeout: 900_000, interval: 3000 };
const WEB_WITHOUT_PROBE = { ...WEB_CONTAINER, readinessProbe: undefined };

describe.for([
  ["debian-13", /^6\.12\./],
  ["debian-12", /^6\.1\./],
])("%s", ([release, kernelVersion]) => {
  let [stack, minion] = [];
  // By its path, since BusyBox would run its own shell and applets.
  const runOnMinion = (command) =>
    kubectl("exec", "host", "--", "nsenter", "-t", "1", "-m", "--", "/bin/bash", "-ec", command);
  const fetchPage = (client, host) => runInPod(client, `wget -qO- -T5 ${host}`).catch(() => "blocked");

  async function expectPodTraffic() {
    await expect.poll(() => fetchPage("outside", "inside"), SLOW).toBe("inside");
    await expect.poll(() => fetchPage("inside", "outside"), SLOW).toBe("outside");
  }

  beforeAll(async () => {
    await destroy();
    const localVolumes = { data: { path: "/mnt/data", sizeGiB: 1, cinder: true } };
    stack = await up({
      controlPlane: { count: 1 },
      minionPools: { default: { count: 1, image: `${release}-vm`, nodes: { 0: { localVolumes } } } },
      addons: { ingress: false, loadBalancers: false, gateway: false },
      waitTimeoutSeconds: 1800,
    });
    [minion] = listMinions(stack);
    await createPods();
  }, 3_000_000);

  async function createPods() {
    const containers = [WEB_WITHOUT_PROBE];
    await apply(
      buildPod("inside", { nodeName: minion.name, containers }),
      buildPod("outside", { nodeName: listControlPlanes(stack)[0].name, containers }),
      buildPod("host", {
        nodeName: minion.name,
        hostPID: true,
        hostNetwork: true,
        containers: [{ ...WEB_WITHOUT_PROBE, securityContext: { privileged: true } }],
      }),
      buildService("inside"),
      buildService("outside"),
    );
    await kubectl("wait", "--for=condition=Ready", "--timeout=600s", "pod", "--all");
  }
  afterAll(destroy);

  test("it runs Debian's kernel, cgroup v2, udev and AppArmor, and nothing of the lab's", async () => {
    expect((await get("node", minion.name)).status.nodeInfo.kernelVersion).toMatch(kernelVersion);
    expect(await runOnMinion("stat -fc %T /sys/fs/cgroup; systemctl is-active systemd-udevd")).toBe(
      "cgroup2fs\nactive",
    );
    expect(await runOnMinion("find /etc /usr/local/sbin -name 'lab*' -o -name kubeadm -type f")).toBe("");
    expect(await runInPod("inside", "cat /proc/self/attr/current")).toBe("cri-containerd.apparmor.d (enforce)");
  });

  test("pods on it and on the other node reach each other through Services and DNS", expectPodTraffic);

  test("a NetworkPolicy blocks a pod on it, which still resolves names", async () => {
    await apply({
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name: "inside" },
      spec: { podSelector: { matchLabels: { app: "inside" } }, policyTypes: ["Ingress"] },
    });
    await expect.poll(() => fetchPage("outside", "inside"), SLOW).toBe("blocked");
    const pages = await runInPod("inside", "for attempt in $(seq 20); do wget -qO- -T4 outside; done");
    expect(pages.split("\n")).toEqual(Array(20).fill("outside"));
    await kubectl("delete", "networkpolicy", "inside");
    await expectPodTraffic();
  });

  test("its Cinder volume is found by its id", async () => {
    const [{ id }] = (await runOpenstackJson("server", "show", minion.name)).volumes_attached;
    expect(await runOnMinion("findmnt -no SOURCE /mnt/data")).toBe(
      await runOnMinion(`realpath /dev/disk/by-id/virtio-${id.slice(0, 20)}`),
    );
  });

  test("a restart of systemd-networkd keeps the pod routes and a VIP", async () => {
    const listState = "ip -4 -o address show scope global | awk '{print $4}' | sort; ip route show root 10.246.0.0/16";
    const addVip = "ip address add 10.0.0.254/32 dev $(ip -o route show default | cut -d ' ' -f 5)";
    const before = await runOnMinion(`${addVip}; ${listState}`);
    expect(before).toMatch(/ via /);
    expect(await runOnMinion(`systemctl restart systemd-networkd; sleep 3; ${listState}`)).toBe(before);
    await expectPodTraffic();
  });

  test("a reboot terminates its pods gracefully, and it returns with its volume's data", async () => {
    const getBootId = async () => (await get("node", minion.name)).status.nodeInfo.bootID;
    const bootId = await getBootId();
    await runOnMinion("echo 42 > /mnt/data/sum; systemd-run --on-active=3 systemctl reboot");
    await expect.poll(getBootId, SLOW).not.toBe(bootId);
    await expect.poll(async () => (await get("pod", "inside")).status.message, SLOW).toMatch(/imminent node shutdown/);
    await kubectl("delete", "pod", "inside", "host");
    await createPods();
    await expectPodTraffic();
    expect(isReady(await get("node", minion.name))).toBe(true);
    await expect.poll(() => runOnMinion("cat /mnt/data/sum"), SLOW).toBe("42");
  });
});
