import { compareSync } from "bcryptjs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { buildDashboardManifests } from "../../components/addons/dashboard.ts";
import { buildBasicAuthPattern, hashWithBcrypt } from "../../components/addons/gateway/password.ts";
import { listRewrittenBackends, renderRoutingConfig } from "../../components/addons/gateway/routing.ts";
import { buildPrometheusManifests } from "../../components/addons/monitoring/prometheus.ts";
import { createCa, issueCertificate } from "../../components/pki/certificates.ts";
import { buildAddonUrls } from "../../components/resources/addons/gateway.ts";
import { getGatewayAllowedCidrs, listExposedRoutes } from "../../components/spec/addons/gateway.ts";
import { parseSpec } from "../../components/spec/parse.ts";

const REQUIRED_SETTINGS = {
  kubernetesVersion: "1.34.3",
  image: "i",
  flavor: "f",
  api: { allowedCidrs: ["198.51.100.0/24"] },
};
const buildSpec = (addons) => parseSpec({ ...REQUIRED_SETTINGS, addons }, "dev");
const withRoute = (route) => ({ gateway: { routes: { app: { service: "app", ...route } } } });

const ca = await createCa("test", 60);
const pair = await issueCertificate(ca, { hosts: ["addons.example.org"] }, 60);
const renderRoutingFile = (addons) =>
  renderRoutingConfig(buildSpec(addons), { pair, clusterCa: ca.cert, passwordHash: "hash" });

describe("settings", () => {
  test.each([{}, { gateway: true }, { monitoring: true }, { monitoring: { enabled: false, prometheus: true } }])(
    "%j opens no port",
    (addons) => expect(getGatewayAllowedCidrs(buildSpec(addons))).toBeUndefined(),
  );

  test.each([{ dashboard: true }, { monitoring: { prometheus: true } }, { gateway: { api: true } }, withRoute({})])(
    "%j opens the gateway to those who may reach the API",
    (addons) => expect(getGatewayAllowedCidrs(buildSpec(addons))).toEqual(["198.51.100.0/24"]),
  );

  test("the gateway may have sources of its own", () => {
    const spec = buildSpec({ dashboard: true, gateway: { allowedCidrs: ["192.0.2.0/24"] } });
    expect(getGatewayAllowedCidrs(spec)).toEqual(["192.0.2.0/24"]);
  });

  const tls = { certificate: pair.cert, privateKey: pair.key };

  test.each([
    [withRoute({ prefix: "drop" }), /routes.app.prefix is "drop". Use rewrite or strip or keep/],
    [withRoute({ hostname: "a`b" }), /hostname .* lowercase DNS name/],
    [withRoute({ requestHeaders: { A: "b\r\nC: d" } }), /requestHeaders.A .* one line/],
    [withRoute({ redirects: [{ from: "old", to: "/new" }] }), /from is "old"/],
    [withRoute({ redirects: [{ from: "/a", to: "//elsewhere" }] }), /to is "\/\/elsewhere"/],
    [withRoute({ redirects: [{ from: "/a", to: "/100%" }] }), /to is "\/100%"/],
    [withRoute({ redirects: [{ from: "/a", to: "/a?b" }] }), /redirect for ever/],
    [{ gateway: { password: "short" } }, /password is not shown. Use 12 to 72/],
    [{ gateway: { allowedCidrs: [] } }, /at least one CIDR/],
    [{ dashboard: true, gateway: { routes: { dashboard: { service: "a" } } } }, /An addon has that name/],
    [{ dashboard: { hostname: "a.org" }, gateway: { hostname: "a.org" } }, /Use two names/],
    [{ gateway: { tls: { ...tls, privateKey: ca.key } } }, /privateKey is not shown. Use the key of/],
    [{ gateway: { tls, hostname: "other.example.org" } }, /also valid for other.example.org/],
  ])("setting %# is rejected with its hint", (addons, message) => expect(() => buildSpec(addons)).toThrow(message));

  test("URLs use the host names that are given", () => {
    const gateway = { api: true, tls, hostname: "addons.example.org" };
    expect(buildAddonUrls(buildSpec({ gateway, monitoring: { prometheus: true } }), "192.0.2.1")).toEqual({
      prometheus: "https://addons.example.org/addons/prometheus/",
      "kubernetes-api": "https://addons.example.org",
    });
    expect(buildAddonUrls(buildSpec({ ...withRoute({}), dashboard: { hostname: "dash.org" } }), "192.0.2.1")).toEqual({
      app: "https://192.0.2.1/addons/app/",
      dashboard: "https://dash.org/addons/dashboard/",
    });
  });
});

describe("the password", () => {
  test("has the same hash on each run, and another in another cluster", () => {
    const password = `#$%"' pässword`;
    expect(compareSync(password, hashWithBcrypt(password, "one"))).toBe(true);
    expect(hashWithBcrypt(password, "one")).toBe(hashWithBcrypt(password, "one"));
    expect(hashWithBcrypt(password, "one")).not.toBe(hashWithBcrypt(password, "two"));
  });

  test("is recognised by its user name alone", () => {
    const name = fc.stringMatching(/^[\w.@-]+$/);
    const secret = fc.string({ minLength: 1, unit: "grapheme" });
    return fc.assert(
      fc.property(name, name, secret, (user, suffix, password) => {
        const pattern = new RegExp(`^${buildBasicAuthPattern(user)}`);
        expect(Buffer.from(`${user}:${password}`).toString("base64")).toMatch(pattern);
        expect(Buffer.from(`${user}${suffix}:${password}`).toString("base64")).not.toMatch(pattern);
      }),
    );
  });
});

describe("Traefik's file", () => {
  test("contains users' text literally, never as a template", () =>
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(..."{}\\\"'$` a") }), (value) => {
        const file = renderRoutingFile(withRoute({ requestHeaders: { A: value } }));
        expect(file).not.toContain("{{");
        expect(parse(file).http.middlewares.app_headers.headers.customRequestHeaders.A).toBe(value);
      }),
    ));

  test("gives the API its CA to verify, and no identity", () => {
    const { http } = parse(renderRoutingFile({ gateway: { api: true } }));
    expect(http.services._api.loadBalancer).toEqual({
      servers: [{ url: "https://10.96.0.1" }],
      serversTransport: "_api",
    });
    expect(http.serversTransports._api).toEqual({ rootCAs: [ca.cert] });
  });

  test("sends only prefix-unaware apps through the rewriter", () => {
    const spec = buildSpec({ ...withRoute({}), dashboard: true, monitoring: { prometheus: true } });
    expect(listRewrittenBackends(spec).map(({ prefix }) => prefix)).toEqual(["/addons/app"]);
  });
});

describe("the addons behind the gateway", () => {
  test("the dashboard takes tokens in place of the password, and has no RBAC rules of its own", () => {
    const spec = buildSpec({ dashboard: true });
    expect(listExposedRoutes(spec.addons)).toMatchObject([
      { name: "dashboard", prefix: "keep", authentication: "none" },
    ]);
    expect(buildDashboardManifests(spec).map(({ kind }) => kind)).toEqual(["ServiceAccount", "Service", "Deployment"]);
  });

  test.each([buildDashboardManifests, buildPrometheusManifests])(
    "each has the Service that its route names",
    (buildManifests) => {
      const spec = buildSpec({ dashboard: true, monitoring: { prometheus: true } });
      const service = buildManifests(spec).find(({ kind }) => kind === "Service");
      const { name, namespace } = service.metadata;
      expect(listExposedRoutes(spec.addons)).toContainEqual(
        expect.objectContaining({ service: name, namespace, port: service.spec.ports[0].port }),
      );
    },
  );

  test("Prometheus keeps its samples in a claim when it is given a class", () => {
    const manifests = buildPrometheusManifests(
      buildSpec({ monitoring: { prometheus: { storageClass: "fast", externalStorageClass: true, sizeGiB: 20 } } }),
    );
    const claim = manifests.find(({ kind }) => kind === "PersistentVolumeClaim");
    expect(claim.spec).toMatchObject({ storageClassName: "fast", resources: { requests: { storage: "20Gi" } } });
    expect(manifests.at(-1).spec.template.spec.volumes).toContainEqual({
      name: "data",
      persistentVolumeClaim: { claimName: claim.metadata.name },
    });
  });
});
