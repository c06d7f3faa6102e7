import { writeFileSync } from "node:fs";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { resolveAuthOptions, resolveConnection } from "../../components/clients/openstack/credentials.ts";
import { AccessError } from "../../components/clients/openstack/endpoints.ts";
import { connectToCloud } from "../../components/clients/openstack/scope.ts";
import { createTempDirectory, startHttpServer } from "./support/machine.ts";

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (name.startsWith("OS_")) vi.stubEnv(name, undefined);
  return () => vi.unstubAllEnvs();
});

function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

/** Selects the cloud `prod`, in a working directory that has these files. */
function useCloudsYaml(content, otherFiles = {}) {
  const [previous, directory] = [process.cwd(), createTempDirectory()];
  for (const [name, text] of Object.entries({ "clouds.yaml": content, ...otherFiles }))
    writeFileSync(`${directory}/${name}`, text);
  process.chdir(directory);
  onTestFinished(() => process.chdir(previous));
  vi.stubEnv("OS_CLOUD", "prod");
}

describe("clouds.yaml", () => {
  const REGIONS_ONLY = `clouds:
  prod:
    region_name: north
    auth: { username: ops, password: example, project_name: shop, domain_name: Default }
    regions:
      - name: north
        values: { auth: { auth_url: north-url } }
      - south
`;

  test("names an unknown profile, and those that exist", () => {
    useCloudsYaml("clouds: { prod: { profile: somevendor, auth: { username: ops, password: example } } }", {
      "clouds-public.yaml": "public-clouds: { other: {} }",
    });
    expect(() => resolveConnection({})).toThrow(
      /profile "somevendor", which is not in clouds-public\.yaml.* has other\./,
    );
  });

  test("names the regions that have an auth_url", () => {
    useCloudsYaml(REGIONS_ONLY);
    expect(() => resolveAuthOptions({})).toThrow(
      /"prod".* only for these regions: north\. region_name .* OS_REGION_NAME/,
    );
    expect(() => resolveAuthOptions({ region: "south" })).toThrow(/regions: north\. The region is "south"/);
    expect(resolveAuthOptions({ region: "north" }).authUrl).toBe("north-url");
  });

  test.each([
    ["no auth_url", "clouds: { prod: { auth: { password: hunter2 } } }", /"prod" in clouds\.yaml has no auth_url/],
    ["other clouds", "clouds: { dev: {}, production: {} }", /No cloud "prod".* has dev, production\./],
    ["no clouds key", "prod: { auth: {} }", /Under `clouds:`, \.\/clouds\.yaml has no entries/],
    [
      "a no-break space",
      "clouds:\n  prod:\n    region_name:\u00a0north\n    auth: { password: hunter2 }\n",
      /clouds\.yaml is not valid YAML:\n {2}- line 3: It has a no-break space/,
    ],
    ["no-break spaces as indentation", "clouds:\n\u00a0\u00a0prod: {}\n", /line 2: It has a no-break space/],
    ["a Markdown fence", "```yaml\nclouds: {}\n```\n", /line 1: It has a Markdown fence/],
    ["a tab", "clouds:\n\tprod: {}\n", /line 2: Tabs are not allowed/],
    ["a duplicate key", "clouds:\n  prod: {}\n  prod: {}\n", /line 3: prod is set twice/],
    ["an unquoted *", "clouds:\n  prod:\n    auth:\n      password: *hunter2\n", /line 4: .* put it in quotes/],
  ])("with %s gets an error that has the cause and no secret", (_, content, expected) => {
    useCloudsYaml(content);
    expect(() => resolveAuthOptions({})).toThrow(AccessError);
    expect(() => resolveAuthOptions({})).toThrow(expected);
    expect(() => resolveAuthOptions({})).not.toThrow("hunter2");
  });

  test("may be UTF-16, and use one anchor 119 times", () => {
    const clouds = Array.from({ length: 119 }, (_, index) => `  ${index ? `c${index}` : "prod"}: { <<: *base }\n`);
    useCloudsYaml(Buffer.from(`\ufeffbase: &base { auth: { auth_url: url } }\nclouds:\n${clouds.join("")}`, "utf16le"));
    expect(resolveAuthOptions({}).authUrl).toBe("url");
  });

  test("names an OS_CLIENT_CONFIG_FILE that does not exist", () => {
    useCloudsYaml("clouds: {}");
    setEnv({ OS_CLIENT_CONFIG_FILE: "missing.yaml" });
    expect(() => resolveAuthOptions({})).toThrow("OS_CLIENT_CONFIG_FILE missing.yaml does not exist");
  });
});

test("variables with no OS_AUTH_URL get an error that names it", () => {
  setEnv({ OS_USERNAME: "ops", OS_PASSWORD: "example" });
  expect(() => resolveAuthOptions({})).toThrow("have no Keystone URL. Set OS_AUTH_URL");
});

describe("an unsupported auth type", () => {
  const OPENRC = {
    OS_AUTH_TYPE: "v3oidcpassword",
    OS_AUTH_URL: "url",
    OS_PROJECT_ID: "p1",
    OS_IDENTITY_PROVIDER: "sso",
    OS_USERNAME: "ops",
    OS_PASSWORD: "sso-password",
  };

  test.each([
    ["v3oidcpassword", OPENRC.OS_PASSWORD],
    ["v3samlpassword", OPENRC.OS_PASSWORD],
    ["v3multifactor", OPENRC.OS_PASSWORD],
    ["v3oidcdeviceauthz", undefined],
    ["v3kerberos", undefined],
  ])("such as %s is named before the provider is called", (authType, password) => {
    setEnv({ ...OPENRC, OS_AUTH_TYPE: authType, OS_PASSWORD: password });
    expect(() => resolveConnection({})).toThrow(AccessError);
    expect(() => resolveConnection({})).toThrow(
      new RegExp(`OS_AUTH_TYPE is "${authType}".*OS_TOKEN.*application credential`),
    );
  });

  test("causes no request from a login outside the program", async () => {
    const { url, requests } = await startHttpServer(() => [401, {}]);
    setEnv({ ...OPENRC, OS_AUTH_URL: url });
    await expect(connectToCloud({ projectId: "p1", settings: {} })).rejects.toThrow("v3oidcpassword");
    expect(requests).toEqual([]);
  });

  test("is rejected in clouds.yaml", () => {
    useCloudsYaml("clouds: { prod: { auth_type: v3oidcpassword, auth: { auth_url: url, password: example } } }");
    expect(() => resolveConnection({})).toThrow('auth_type in clouds.yaml is "v3oidcpassword"');
  });

  test("is rejected when its OS_PASSWORD would take precedence over an application credential", () => {
    setEnv(OPENRC);
    expect(() => resolveConnection({ applicationCredentialId: "id" })).toThrow("OS_AUTH_TYPE");
    useCloudsYaml("clouds: { prod: { auth_type: v3applicationcredential, auth: { application_credential_id: id } } }");
    expect(() => resolveConnection({})).toThrow("OS_AUTH_TYPE");
  });

  test.each([
    [{ OS_TOKEN: "token" }, {}, { token: "token" }],
    [{}, { password: "local" }, { password: "local" }],
    [{ OS_PASSWORD: undefined }, { applicationCredentialId: "id" }, { applicationCredentialId: "id" }],
    [{ OS_AUTH_TYPE: "v3password" }, {}, { password: OPENRC.OS_PASSWORD }],
  ])("does not apply with the variables %j and the settings %j", (variables, settings, expected) => {
    setEnv({ ...OPENRC, ...variables });
    expect(resolveAuthOptions(settings).auth).toMatchObject(expected);
  });
});
