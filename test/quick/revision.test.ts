import { describe, expect, test } from "vitest";
import { computeNodeRevision, listChangedSettings } from "../../components/model/revision.ts";
import { getNodeSpec } from "../../components/spec/node-specs.ts";
import { buildPoolSettings, buildSpec, REQUIRED_SETTINGS } from "./support/settings.ts";

const getRevision = (spec, name, secret = "secret") => computeNodeRevision(spec, getNodeSpec(spec, name, 0), secret);
const listChanges = (settings, name) =>
  listChangedSettings(
    getRevision(buildSpec(buildPoolSettings({})), name),
    getRevision(buildSpec({ ...buildPoolSettings({}), ...settings }), name),
  );

const FULL_SPEC = {
  ...buildSpec({
    ssh: { keyPair: "ops" },
    proxy: { http: "http://proxy:3128", noProxy: [".corp.example"] },
    mirrors: { registries: { default: "https://mirror" } },
    software: { runc: { version: "1.3.0" } },
    network: { blockedCidrs: ["192.0.2.0/24"] },
    registryCredentials: { "registry.example": { username: "me", password: "hunter2" } },
    ntpServers: ["ntp.example"],
    certificates: { nodeSeconds: 86_400 },
    controlPlane: { cloudInit: ["#!/bin/sh"], controllerManager: { packaging: "native", arguments: { v: 2 } } },
    ...buildPoolSettings({ cloudInit: ["#!/bin/sh"], localVolumes: { data: { path: "/mnt/data", sizeGiB: 1 } } }),
  }),
  trustedCas: ["a certificate"],
};

describe("a node's revision", () => {
  // Live servers store these. A release that changes one rolls its users' clusters.
  test("keeps its known values", () => {
    expect(getRevision(buildSpec(), "default")).toMatchInlineSnapshot(
      `"flavor=X5NqT4,image=1CAjip,kubernetesVersion=CNup4y"`,
    );
    expect(getRevision(buildSpec(), "control-plane")).toMatchInlineSnapshot(
      `"controlPlane=8IvMok,flavor=X5NqT4,image=1CAjip,kubernetesVersion=CNup4y"`,
    );
    expect(getRevision(FULL_SPEC, "web")).toMatchInlineSnapshot(
      `"cloudInit=dQkhfb,flavor=X5NqT4,image=1CAjip,kubernetesVersion=CNup4y,localVolumes=bC78fz,logins=WmEzcB,mirrors=FqatNL,network=yagpoT,ntpServers=iWhCin,proxy=X6op_o,software=ohnX78,ssh=cW-4Fv,trustedCas=TwhwRU"`,
    );
    expect(getRevision(FULL_SPEC, "control-plane")).toMatchInlineSnapshot(
      `"certificates=-ydK3r,cloudInit=dQkhfb,controlPlane=Mp6vWm,flavor=X5NqT4,image=1CAjip,kubernetesVersion=CNup4y,logins=WmEzcB,mirrors=FqatNL,network=yagpoT,ntpServers=iWhCin,proxy=X6op_o,software=ohnX78,ssh=cW-4Fv,trustedCas=TwhwRU"`,
    );
  });

  test("fits into a value of Nova's metadata", () => {
    for (const name of ["web", "control-plane"]) expect(getRevision(FULL_SPEC, name).length).toBeLessThanOrEqual(255);
  });

  test.each([
    buildPoolSettings({ count: 9, maxUnavailable: 3, floatingIps: true }),
    buildPoolSettings({ labels: { a: "b" }, taints: [{ key: "a", effect: "NoSchedule" }], metadata: { a: "b" } }),
    buildPoolSettings({ image: REQUIRED_SETTINGS.image, cloudInit: [] }),
    { controlPlane: { count: 5, labels: { a: "b" } } },
    { addons: { dns: false, kubeProxy: { image: "other" } } },
    { api: { allowedCidrs: ["0.0.0.0/0"] }, ssh: { allowedCidrs: ["0.0.0.0/0"] }, waitTimeoutSeconds: 60 },
    { mirrors: { files: "https://mirror", apt: "https://mirror/debian" } },
  ])("ignores %j", (settings) => {
    expect([...listChanges(settings, "web"), ...listChanges(settings, "control-plane")]).toEqual([]);
  });

  test("ignores the order of keys, and a later release's empty ones", () => {
    const { http, noProxy } = FULL_SPEC.proxy;
    const later = { ...FULL_SPEC, proxy: { noProxy, list: [], map: { inner: {} }, text: undefined, http } };
    expect(getRevision(later, "web")).toBe(getRevision(FULL_SPEC, "web"));
  });

  test.each([
    [{ kubernetesVersion: "1.34.4" }, ["kubernetesVersion"], ["kubernetesVersion"]],
    [{ proxy: { http: "http://proxy:3128" }, flavor: "big" }, ["flavor", "proxy"], ["flavor", "proxy"]],
    [buildPoolSettings({ cloudInit: ["#!/bin/sh"] }), ["cloudInit"], []],
    [{ controlPlane: { controllerManager: { packaging: "native" } } }, [], ["controlPlane"]],
  ])("names what %j changes, for the nodes that it concerns", (settings, minion, controlPlane) => {
    expect([listChanges(settings, "web"), listChanges(settings, "control-plane")]).toEqual([minion, controlPlane]);
  });

  test("cannot be computed without the cluster's secret", () => {
    expect(listChangedSettings(getRevision(FULL_SPEC, "web"), getRevision(FULL_SPEC, "web", "other"))).toContain(
      "logins",
    );
  });
});
