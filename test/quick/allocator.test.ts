import * as fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { HttpError } from "../../components/clients/http/request.ts";
import { Kubernetes } from "../../components/clients/kubernetes/client.ts";
import { listIngressIps } from "../../components/contracts/traffic.ts";
import { allocateAddresses } from "../../controllers/load-balancers/allocator.ts";

const POOL = {
  addresses: [0, 1].map((index) => ({ name: `b${index}`, fixed: `10.0.0.1${index}`, floating: `192.0.2.${index}` })),
  open: ["80/TCP"],
};

/** Services and LoadBalancers, with the API's rules on names and versions. It fails every call past `callsLeft`. */
class FakeApi extends Kubernetes {
  objects = { services: new Map(), loadbalancers: new Map() };
  version = 0;
  callsLeft = Infinity;
  givenTwice = false;

  constructor() {
    super({ server: "https://unused.invalid", ca: "" });
  }

  all = (kind) => structuredClone([...this.objects[kind].values()]);

  store(kind, object) {
    const resourceVersion = String(++this.version);
    const creationTimestamp = resourceVersion.padStart(6, "0");
    const metadata = { uid: resourceVersion, creationTimestamp, ...object.metadata, resourceVersion };
    const stored = JSON.parse(JSON.stringify({ ...object, metadata }));
    this.objects[kind].set(metadata.name, stored);
    const published = this.all("services").flatMap(listIngressIps);
    this.givenTwice ||= new Set(published).size < published.length;
    return structuredClone(stored);
  }

  putService(name, spec = {}) {
    const before = this.objects.services.get(name) ?? { metadata: { name, namespace: "default" } };
    const status = spec.type === "ClusterIP" ? { ...before.status, loadBalancer: {} } : before.status;
    this.store("services", { ...before, status, spec: { type: "LoadBalancer", ports: [{ port: 80 }], ...spec } });
  }

  async call(method, path, body) {
    if (this.callsLeft-- <= 0) throw new Error("killed");
    const [, kind, name] = /(services|loadbalancers)\/?([^/?]*)/.exec(path) ?? [];
    if (!kind) return {};
    if (method === "POST") {
      if (this.objects[kind].has(body.metadata.name)) throw new HttpError(409, "exists");
      return this.store(kind, body);
    }
    if (!name) return { items: this.all(kind) };
    const object = this.objects[kind].get(name);
    if (!object) throw new HttpError(404, "gone");
    if (method === "GET") return structuredClone(object);
    if (method === "DELETE") return this.objects[kind].delete(name);
    if (body.metadata.resourceVersion !== object.metadata.resourceVersion) throw new HttpError(409, "changed");
    return this.store(kind, { ...object, status: { ...object.status, ...body.status } });
  }

  /** Reconciles with current Services until a pass changes nothing. */
  async awaitsSystemPods(pool = POOL) {
    this.callsLeft = Infinity;
    for (let pass = 0; pass < 4; pass++) {
      const before = this.version;
      await allocateAddresses(this, pool, this.all("services"));
      if (this.version === before) return this.outcome();
    }
    throw new Error("It does not converge");
  }

  outcome = () =>
    Object.fromEntries(
      this.all("services").map((it) => [it.metadata.name, listIngressIps(it)[0] ?? it.status?.conditions?.[0]?.reason]),
    );
}

let consoleSpies;
beforeAll(() => {
  consoleSpies = [vi.spyOn(console, "log"), vi.spyOn(console, "error")].map((spy) => spy.mockImplementation(() => {}));
});
afterAll(() => {
  for (const spy of consoleSpies) spy.mockRestore();
});

test("each Service gets an address or the reason why not", async () => {
  const api = new FakeApi();
  api.putService("closed", { ports: [{ port: 80, protocol: "UDP" }] });
  api.putService("foreign", { loadBalancerClass: "example.org/other" });
  api.putService("picky", { loadBalancerIP: "192.0.2.1" });
  api.putService("rival", { loadBalancerIP: "192.0.2.1" });
  api.putService("thief", { loadBalancerIP: "10.0.0.2" });
  api.putService("plain");
  api.putService("late");
  expect(await api.awaitsSystemPods()).toEqual({
    closed: "PortNotOpen",
    foreign: undefined,
    picky: "192.0.2.1",
    rival: "AddressInUse",
    thief: "AddressNotInPool",
    plain: "192.0.2.0",
    late: "PoolExhausted",
  });
});

test("a Service keeps its address through a closed port and a deleted LoadBalancer", async () => {
  const api = new FakeApi();
  api.putService("older", { ports: [{ port: 81 }] });
  api.putService("holder");
  await api.awaitsSystemPods();
  api.objects.loadbalancers.clear();
  api.putService("older");
  api.putService("holder", { ports: [{ port: 81 }] });
  expect(await api.awaitsSystemPods()).toEqual({ older: "192.0.2.1", holder: "192.0.2.0" });
});

test("an address that is removed from the pool is removed from its Service", async () => {
  const api = new FakeApi();
  for (const name of ["a", "b"]) api.putService(name);
  await api.awaitsSystemPods();
  const smaller = { ...POOL, addresses: POOL.addresses.slice(0, 1) };
  expect(await api.awaitsSystemPods(smaller)).toEqual({ a: "192.0.2.0", b: "PoolExhausted" });
});

test("killed at any call and with any stale view, it allocates no address twice and converges", async () => {
  const name = fc.constantFrom("a", "b", "c", "d");
  const spec = fc.constantFrom({}, {}, { type: "ClusterIP" }, { loadBalancerIP: "192.0.2.1" });
  const step = fc.oneof(
    fc.record({ put: name, spec }),
    fc.record({ remove: name }),
    fc.record({ removeBalancer: fc.constantFrom("b0", "b1") }),
    { weight: 3, arbitrary: fc.record({ calls: fc.nat(14), staleness: fc.nat(3) }) },
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 40 }), async (steps) => {
    const api = new FakeApi();
    const views = [];
    for (const { put, spec, remove, removeBalancer, calls, staleness } of steps) {
      views.push(api.all("services"));
      if (put) api.putService(put, spec);
      api.objects.services.delete(remove);
      api.objects.loadbalancers.delete(removeBalancer);
      if (calls === undefined) continue;
      api.callsLeft = calls;
      await allocateAddresses(api, POOL, views.at(-1 - staleness) ?? []).catch(() => {});
    }
    await api.awaitsSystemPods();
    expect(api.givenTwice).toBe(false);
    const services = api.all("services").filter((it) => it.spec.type === "LoadBalancer");
    const owners = services.filter((it) => listIngressIps(it).length > 0);
    expect(
      api
        .all("loadbalancers")
        .map(({ spec }) => `${spec.service.uid} ${spec.address}`)
        .sort(),
    ).toEqual(owners.map((it) => `${it.metadata.uid} ${listIngressIps(it)[0]}`).sort());
    const pending = services.filter((it) => !owners.includes(it) && !it.spec.loadBalancerIP);
    if (pending.length > 0) expect(owners).toHaveLength(POOL.addresses.length);
  });
  await fc.assert(property, { numRuns: 300 });
});
