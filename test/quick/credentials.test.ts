import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:https";
import * as pulumi from "@pulumi/pulumi";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { getProxyUrl } from "../../components/clients/http/proxy.ts";
import { OpenStack } from "../../components/clients/openstack/client.ts";
import { resolveAuthOptions } from "../../components/clients/openstack/credentials.ts";
import { resolveEndpoints } from "../../components/clients/openstack/endpoints.ts";
import { login } from "../../components/clients/openstack/keystone.ts";
import { METADATA_KEYS } from "../../components/contracts/identifiers.ts";
import { issueCertificate } from "../../components/pki/certificates.ts";
import { create as createPki } from "../../components/provider/handlers/pki.ts";
import * as teardown from "../../components/provider/handlers/teardown.ts";
import { createTempDirectory, startHttpServer } from "./support/machine.ts";

const setEnv = (variables) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
};

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/^OS_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  return () => vi.unstubAllEnvs();
});

function useWorkingDirectory(files) {
  const [before, directory] = [process.cwd(), createTempDirectory()];
  for (const [name, content] of Object.entries(files)) writeFileSync(`${directory}/${name}`, content);
  process.chdir(directory);
  onTestFinished(() => process.chdir(before));
}

const formatPemHeader = (name) => `-----BEGIN ${name}`;

describe("precedence", () => {
  test("a setting overrides its variable", () => {
    setEnv({ OS_AUTH_URL: "http://env", OS_USERNAME: "env", OS_PASSWORD: "env", OS_INSECURE: "1" });
    expect(resolveAuthOptions({ password: "setting", insecure: "false" })).toMatchObject({
      authUrl: "http://env",
      auth: { userName: "env", password: "setting", userDomainId: "default" },
      tls: { rejectUnauthorized: true },
    });
  });

  test("a named cloud has the highest precedence for credentials, and the lowest for the connection", () => {
    useWorkingDirectory({
      "clouds.yaml": `
        base: &base {region_name: file, interface: internal, cacert: "${formatPemHeader("file")}", verify: no}
        clouds:
          a: {<<: *base, auth: {auth_url: "http://file", password: 0123, project_id: 1e5, token: ~}}`,
    });
    expect(resolveAuthOptions({ cloud: "a" })).toMatchObject({
      region: "file",
      interface: undefined,
      tls: { ca: formatPemHeader("file"), rejectUnauthorized: false },
    });
    setEnv({
      OS_CLOUD: "a",
      OS_PASSWORD: "env",
      OS_USERNAME: "env",
      OS_CACERT: formatPemHeader("env"),
      OS_REGION_NAME: "env",
    });
    expect(resolveAuthOptions({ userName: "setting", token: "setting" })).toMatchObject({
      auth: { password: "0123", projectId: "1e5", userName: "env", token: undefined },
      region: "env",
      tls: { ca: formatPemHeader("env") },
    });
  });

  test("the order is a region's values, secure.yaml, clouds.yaml, then the profile", () => {
    useWorkingDirectory({
      "profile.pem": formatPemHeader("profile"),
      "clouds-public.yaml": "public-clouds: {p: {cacert: profile.pem, auth: {auth_url: u, username: profile}}}",
      "clouds.yml": `clouds: {a: {profile: p, auth: {username: own, password: own},
        regions: [one, {name: two, values: {cacert: "${formatPemHeader("two")}"}}]}}`,
      "secure.yaml": "clouds: {a: {auth: {password: secure}}}",
    });
    vi.stubEnv("OS_CLIENT_CONFIG_FILE", "clouds.yml");
    expect(resolveAuthOptions({ cloud: "a", region: "one" })).toMatchObject({
      authUrl: "u",
      auth: { userName: "own", password: "secure" },
      tls: { ca: formatPemHeader("profile"), rejectUnauthorized: true },
    });
    expect(resolveAuthOptions({ cloud: "a", region: "two" }).tls.ca).toBe(formatPemHeader("two"));
  });

  test.each([
    [{}, "There are no OpenStack credentials"],
    [{ cloud: "b" }, 'No cloud "b" in clouds.yaml'],
    [{ cacertFile: "gone.pem" }, "CA file gone.pem cannot be read (ENOENT)"],
    [{ cacertFile: "clouds.yaml" }, "CA file clouds.yaml is not in PEM format"],
  ])("%j is rejected", (settings, message) => {
    useWorkingDirectory({ "clouds.yaml": "clouds: {a: {}}" });
    expect(() => resolveAuthOptions(settings)).toThrow(message);
  });
});

const buildCatalog = (getUrl, regions = ["one"], types = ["compute", "network", "image", "identity"]) =>
  types.map((type) => ({
    type,
    endpoints: regions.flatMap((region) =>
      ["public", "internal"].map((kind) => ({ region, interface: kind, url: getUrl(type, region, kind) })),
    ),
  }));

describe("the catalog", () => {
  const url = (type, region, kind) => `https://${kind}.${region}/${type}/${type === "load-balancer" ? "v2.0/" : ""}`;
  const types = ["compute", "network", "image", "identity", "block-storage", "load-balancer", "other-compute"];
  const catalog = buildCatalog(url, ["one", "two"], types);

  test("gives the region's and the interface's endpoints, with their versions and overrides", () => {
    const overrides = { image: "https://glance/v2/", compute: "other-compute" };
    expect(resolveEndpoints(catalog, { region: "two", interface: "internalURL", overrides })).toEqual({
      region: "two",
      interface: "internal",
      identity: "https://internal.two/identity/v3",
      endpoints: {
        compute: "https://internal.two/other-compute",
        network: "https://internal.two/network/v2.0",
        image: "https://glance/v2",
        volume: "https://internal.two/block-storage",
        loadBalancer: "https://internal.two/load-balancer/v2",
      },
    });
  });

  test.each([
    [{}, "several regions: Nova is in one, two"],
    [{ region: "three" }, 'no public endpoint of Nova (compute) in region "three". Nova is in one, two'],
    [{ region: "one", interface: "admin" }, "openstack:endpointType"],
  ])("rejects %j", (selector, message) => expect(() => resolveEndpoints(catalog, selector)).toThrow(message));

  test("may lack Octavia, until it is called", async () => {
    const cloud = new OpenStack({ ...resolveEndpoints(buildCatalog(url), {}), tls: {} });
    await expect(cloud.get("loadBalancer", "/")).rejects.toThrow('endpoint of Octavia (load-balancer) in region "one"');
  });
});

/** A fake Keystone, with `handler` for all other paths. Its tokens are numbered. */
async function startFakeKeystone(handler) {
  const logins = [];
  const { url, requests } = await startHttpServer((call, response) => {
    if (call.path !== "/v3/auth/tokens") return handler(call);
    response.setHeader("X-Subject-Token", `token-${logins.push(call.body.auth)}`);
    return { token: { project: { id: "project" }, catalog: buildCatalog(() => url) } };
  });
  return { url, requests, logins, settings: { authUrl: url, userId: "u", password: "p", tenantId: "project" } };
}

describe("a login", () => {
  test.each([
    [
      { userName: "u", password: "p", tenantName: "t", domainName: "d" },
      "password",
      { name: "t", domain: { name: "d" } },
    ],
    [{ token: "t", password: "p", tenantId: "id" }, "token", { id: "id" }],
    [{ applicationCredentialId: "a", tenantId: "id" }, "application_credential", undefined],
  ])("with %j uses the method %s", async (settings, method, project) => {
    const { url, logins } = await startFakeKeystone(() => ({}));
    expect(await login(resolveAuthOptions({ ...settings, authUrl: `${url}/v3/` }))).toMatchObject({ token: "token-1" });
    expect([logins[0].identity.methods, logins[0].scope?.project]).toEqual([[method], project]);
  });

  test("is repeated once for all the calls that find the token expired", async () => {
    const { settings, logins } = await startFakeKeystone(({ headers }) => [
      headers["x-auth-token"] === "token-1" ? 401 : 200,
      {},
    ]);
    const cloud = new OpenStack({ ...(await login(resolveAuthOptions(settings))), settings });
    await Promise.all([cloud.get("compute", "/a"), cloud.get("network", "/b")]);
    expect(logins).toHaveLength(2);
  });

  test("trusts a private CA, and says what to set without it", async () => {
    const { ca } = (await createPki()).outs.secrets;
    const server = createServer(await issueCertificate(ca, { hosts: ["127.0.0.1"] }, 600), (_, response) =>
      response.writeHead(401).end(),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const settings = { authUrl: `https://127.0.0.1:${server.address().port}`, token: "t" };
    await expect(login(resolveAuthOptions(settings))).rejects.toThrow(
      /certificate of 127\.0\.0\.1:\d+ is not trusted.*OS_CACERT/,
    );
    for (const trust of [{ cacertFile: ca.cert }, { insecure: "true" }])
      await expect(login(resolveAuthOptions({ ...settings, ...trust }))).rejects.toMatchObject({ status: 401 });
  });
});

describe("the proxy", () => {
  test.each([
    ["*", "https://a.example", true],
    ["cloud.example", "https://nova.cloud.example", true],
    ["cloud.example", "https://mycloud.example", false],
    ["x, .Cloud.example", "https://nova.cloud.example", true],
    ["*.cloud.example", "https://cloud.example", false],
    ["cloud.example:443", "https://cloud.example", true],
    ["cloud.example:443", "https://cloud.example:5000", false],
    ["192.0.2.0/24", "https://192.0.2.7:5000", true],
    ["192.0.2.0/24,2.7,192.0.3.0/99", "https://192.0.3.7", false],
    ["2001:db8::/32", "https://[2001:db8::1]", true],
    ["[2001:db8::1]:5000", "https://[2001:db8::1]:5000", true],
    ["", "http://cloud.example", true],
  ])("NO_PROXY=%s lets %s bypass it: %s", (exceptions, url, direct) => {
    setEnv({ HTTPS_PROXY: "proxy.example:3128", NO_PROXY: exceptions });
    expect(getProxyUrl(url)).toBe(direct ? undefined : "http://proxy.example:3128");
  });

  test("gets its password, which an error does not contain", async () => {
    const { url, server } = await startHttpServer(() => ({}));
    const connectRequests = [];
    server.on("connect", ({ url: target, headers }, socket) => {
      connectRequests.push(`${target} ${atob(headers["proxy-authorization"].split(" ")[1])}`);
      socket.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
    });
    setEnv({ HTTPS_PROXY: url.replace("//", "//me:se%23cret@") });
    const error = await login(resolveAuthOptions({ authUrl: "https://cloud.example", token: "t" })).catch(
      (thrown) => thrown,
    );
    expect(connectRequests).toEqual(["cloud.example:443 me:se#cret"]);
    expect(error.message).toContain("407");
    expect(error.stack).not.toContain("cret");
  });
});

describe("a teardown", () => {
  async function runTeardown(changes) {
    const server = (status, cluster = "ours") => ({
      id: `${cluster}-${status}`,
      status,
      image: "",
      flavor: {},
      metadata: { [METADATA_KEYS.cluster]: cluster },
    });
    const servers = [
      ...["ACTIVE", "SHUTOFF", "ERROR", "PAUSED"].map((status) => server(status)),
      server("ERROR", "theirs"),
    ];
    const { settings, requests } = await startFakeKeystone(({ path }) =>
      path === "/servers/detail" ? { servers } : [404, {}],
    );
    const props = { clusterId: "ours", projectId: "project", settings, ...changes };
    using warn = vi.spyOn(pulumi.log, "warn").mockResolvedValue(undefined);
    const error = await teardown.remove(props).catch(({ message }) => message);
    const warning = warn.mock.calls.join();
    const deleted = requests.filter(({ method }) => method === "DELETE").map(({ path }) => path);
    return { deleted: deleted.sort(), warning, error };
  }

  test("deletes the cluster's servers that the provider cannot", async () => {
    expect(await runTeardown({})).toEqual({ deleted: ["/servers/ours-ERROR", "/servers/ours-PAUSED"], warning: "" });
  });

  test.each([
    [{ projectId: "another" }, /is in project another, but the credentials are for project project/],
    [{ region: "north" }, /is in project project of region north, but/],
  ])("with %j and none of the cluster's servers visible, fails", async (changes, message) => {
    const expected = { deleted: [], warning: "", error: expect.stringMatching(message) };
    expect(await runTeardown({ ...changes, clusterId: "elsewhere" })).toEqual(expected);
  });

  test("with no credentials only warns", async () => {
    const warning = expect.stringContaining("no OpenStack credentials");
    expect(await runTeardown({ settings: {} })).toEqual({ deleted: [], warning });
  });
});
