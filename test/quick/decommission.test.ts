import { describe, expect, test } from "vitest";
import { WebSocketServer } from "ws";
import { LABELS } from "../../components/contracts/identifiers.ts";
import { decommissionNode } from "../../components/operations/decommission.ts";
import { startHttpServer } from "./support/machine.ts";

const READY = { conditions: [{ type: "Ready", status: "True" }] };
const MEMBERS = ["a", "b", "c"].map(
  (name, index) => `${name}1, started, ${name}, https://10.0.0.${3 + index}:2380, https://${name}:2379, false`,
);
const BOUND_VOLUME = {
  metadata: { name: "a-data", labels: { [LABELS.server]: "server-a" } },
  spec: { claimRef: { namespace: "shop", name: "db" } },
};
const buildPod = (name, kind) => ({ metadata: { name, namespace: "shop", ownerReferences: [{ kind }] } });

/** A fake API server with the node `a`. `acts` records each mutating request. */
async function startFakeApi(options = {}) {
  const { role = "minion", ready = true, budget = false, serverId = "server-a", leader = "b_1" } = options;
  const { serverStatus = "ACTIVE", isKubeletServing = true, hasRecord = true, isSlowToEnd = false } = options;
  const acts = [];
  const node = { metadata: { labels: { [LABELS.server]: serverId } }, spec: {}, status: ready ? READY : {} };
  let pods = [buildPod("app", "ReplicaSet"), buildPod("agent", "DaemonSet")];
  const etcd = ["a", "b", "c"].map((name) => ({ metadata: { name }, spec: { nodeName: name }, status: READY }));

  let leaseReadCount = 0;

  function handleGet(path) {
    if (path.endsWith("/livez")) return [503, {}];
    // With no leader at first, one is elected after a few reads.
    if (path.endsWith("/leases/kube-controller-manager")) {
      if (!leader && leaseReadCount === 3) acts.push("elected");
      return { spec: { holderIdentity: leader || (leaseReadCount >= 3 ? "b_1" : ""), renewTime: leaseReadCount++ } };
    }
    if (path.includes("/leases/")) return [404, {}];
    if (path.includes("/configmaps/")) return hasRecord ? { data: { serverId, address: "10.0.0.3", role } } : [404, {}];
    if (path.endsWith("/proxy/healthz")) return isKubeletServing ? {} : [403, {}];
    if (path.endsWith("/persistentvolumes")) return { items: options.isBound ? [BOUND_VOLUME] : [] };
    if (path === "/api/v1/nodes/a") return node;
    return { items: { "/api/v1/pods": pods, "/api/v1/namespaces/kube-system/pods": etcd }[path] ?? [] };
  }

  const { url, server } = await startHttpServer(({ method, path, body }) => {
    if (method === "GET") return handleGet(path);
    const [kind, name] = path.replace("/eviction", "").split("/").slice(-2);
    if (method === "POST" && budget) return [429, {}];
    if (method === "POST" && isSlowToEnd) pods[0].metadata.deletionTimestamp = "2000-01-01T00:00:00Z";
    else if (method === "POST") pods = pods.filter(({ metadata }) => metadata.name !== name);
    Object.assign(node.spec, body.spec);
    node.metadata.annotations = body.metadata?.annotations ?? node.metadata.annotations;
    const patch =
      kind === "leases"
        ? `release ${name}`
        : body.spec
          ? body.spec.unschedulable
            ? "cordon"
            : "uncordon"
          : "hand over";
    acts.push({ POST: `evict ${name}`, DELETE: `delete ${kind}/${name}`, PATCH: patch }[method]);
    return {};
  });

  new WebSocketServer({ server }).on("connection", (socket, request) => {
    const args = new URL(request.url, url).searchParams.getAll("command").filter((word) => !word.startsWith("--"));
    const command = args.slice(1).join(" ");
    if (command === "member list") socket.send(Buffer.from(`\x01${MEMBERS.join("\n")}\n`));
    else acts.push(`${command} on ${request.url.split("/")[6] === "a" ? "the leaver" : "another"}`);
    socket.send(Buffer.from('\x03{"status":"Success"}'));
    socket.close();
  });

  const statuses = [];
  const cloud = { access: { projectId: "other" }, getServerStatus: async () => serverStatus };
  const removal = {
    access: { server: url },
    cloud,
    name: "a",
    serverId: "server-a",
    onStatus: (text) => statuses.push(text),
  };
  return {
    acts,
    statuses,
    leave: (timeoutSeconds = 30, discardsData = false) =>
      decommissionNode({ ...removal, timeoutSeconds, discardsData }),
  };
}

const REMOVAL_CALLS = ["delete nodes/a", "delete pods/agent", "delete configmaps/node-record-a"];

describe("a decommissioned node", () => {
  test("is drained before it is deleted, and its record is deleted last", async () => {
    const api = await startFakeApi();
    await api.leave();
    expect(api.acts).toEqual(["cordon", "evict app", ...REMOVAL_CALLS]);
  });

  test("gets a quorum check first, if it is a control plane, and is removed from etcd after the drain", async () => {
    const api = await startFakeApi({ role: "control-plane" });
    await api.leave();
    expect(api.acts).toEqual([
      ...Array(2).fill("endpoint health on another"),
      "cordon",
      "evict app",
      "hand over",
      "move-leader b1 on another",
      "member remove a1 on another",
      ...REMOVAL_CALLS,
    ]);
  });

  test("loses no pod while no controller manager could remove it from its Service's endpoints", async () => {
    const api = await startFakeApi({ leader: "" });
    await api.leave();
    expect(api.acts).toEqual(["cordon", "elected", "evict app", ...REMOVAL_CALLS]);
  });

  test("releases the leases that it holds", async () => {
    const api = await startFakeApi({ leader: "a_1" });
    await api.leave();
    expect(api.acts.slice(-2)).toEqual(["release kube-controller-manager", REMOVAL_CALLS.at(-1)]);
  });

  test("is kept and uncordoned if a disruption budget blocks an eviction", async () => {
    const api = await startFakeApi({ budget: true });
    await expect(api.leave(0)).rejects.toThrow(/drain of a, which stays .*budget keeps pod shop\/app/);
    expect(api.acts).toEqual(["cordon", "uncordon"]);
  });

  test("is not waited for if it is down", async () => {
    const api = await startFakeApi({ ready: false, budget: true });
    await api.leave();
    expect(api.acts).toEqual(["delete nodes/a", "delete pods/app", ...REMOVAL_CALLS.slice(1)]);
  });

  test("is not waited for if Nova has stopped its server, although its Node is still Ready", async () => {
    const api = await startFakeApi({ serverStatus: "SHUTOFF", budget: true });
    await api.leave();
    expect(api.acts[0]).toBe("delete nodes/a");
  });

  test("is waited for while its pods terminate, although the API cannot reach its kubelet", async () => {
    const api = await startFakeApi({ isKubeletServing: false, isSlowToEnd: true });
    await expect(api.leave(3)).rejects.toThrow("waiting for shop/app to terminate");
    expect(api.acts).toEqual(["cordon", "evict app", "uncordon"]);
    expect(api.statuses).toContain("removing a: waiting for shop/app to terminate");
  });

  test("is drained although its record was deleted", async () => {
    const api = await startFakeApi({ hasRecord: false });
    await api.leave();
    expect(api.acts).toEqual(["cordon", "evict app", ...REMOVAL_CALLS]);
  });

  test("is untouched if it has a bound volume, unless its data is discarded", async () => {
    const api = await startFakeApi({ isBound: true });
    await expect(api.leave()).rejects.toThrow("a was not deleted: it holds the data of shop/db");
    expect(api.acts).toEqual([]);
    await api.leave(30, true);
    expect(api.acts).toContain("delete nodes/a");
  });

  test("is removed with its bound volume once its server is deleted", async () => {
    const api = await startFakeApi({ isBound: true, serverStatus: "DELETED", isKubeletServing: false });
    await api.leave();
    expect(api.acts).toContain("delete persistentvolumes/a-data");
  });

  test("is untouched if the credentials see no server, but its kubelet is running", async () => {
    const api = await startFakeApi({ serverStatus: "DELETED" });
    await expect(api.leave()).rejects.toThrow("project other has no server server-a");
    expect(api.acts).toEqual([]);
  });

  test("changes nothing that belongs to another server", async () => {
    const api = await startFakeApi({ serverId: "server-b" });
    await api.leave();
    expect(api.acts).toEqual([]);
  });
});
