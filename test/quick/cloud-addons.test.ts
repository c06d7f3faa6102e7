import * as pulumi from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { buildCinderCsiManifests } from "../../components/addons/cloud/cinder-csi.ts";
import { CloudAddonResources } from "../../components/addons/cloud/cleanup.ts";
import { buildCloudControllerManifests } from "../../components/addons/cloud/cloud-controller.ts";
import { buildLoadBalancerSections, renderCloudConfigFiles, renderGcfg } from "../../components/addons/cloud/config.ts";
import { awaitOutput } from "../../components/pulumi/outputs.ts";
import { getNodePortAllowedCidrs } from "../../components/spec/addons/cloud.ts";
import { CLOUD_IMAGES } from "../../components/spec/upstream.ts";
import { buildSpec, catchSettingsError } from "./support/settings.ts";

const CREDENTIALS = {
  authUrl: "https://keystone.example/v3",
  region: "north",
  interface: "internal",
  tls: { rejectUnauthorized: true },
  auth: { applicationCredentialId: "the-id", applicationCredentialSecret: "the-secret" },
};

async function buildObjectsByKind(buildManifests, settings, credentials = CREDENTIALS) {
  const cloud = pulumi.secret({ credentials, subnetId: "subnet", externalNetworkId: "public" });
  const all = await awaitOutput(
    pulumi.output(buildManifests({ spec: buildSpec(settings), pki: { id: pulumi.output("c1") } }, cloud)),
  );
  return Object.fromEntries(all.map((object) => [object.kind, object]));
}
const getPodSpec = (workload) => workload.spec.template.spec;

describe("settings", () => {
  test.each([
    [{ cloudController: true, loadBalancers: true }, "addons.cloudController"],
    [{ cloudController: { provider: "ovn" } }, "addons.cloudController.allowedCidrs"],
    [
      { cloudController: { provider: "ovn", allowedCidrs: ["0.0.0.0/0"], options: { "lb-method": "ROUND_ROBIN" } } },
      "addons.cloudController.options.lb-method",
    ],
    [{ cloudController: { options: { "flavour-id": "x" } } }, "addons.cloudController.options.flavour-id"],
    [{ cinderCsi: { matchZones: true, volumeZone: "nova" } }, "addons.cinderCsi.volumeZone"],
    [{ cloudCredential: { id: "abc" } }, "addons.cloudCredential.secret"],
    [{ cloudCredential: { id: "abc", secret: "hush", rotation: 1 } }, "addons.cloudCredential.rotation"],
    [{ cloudCredential: { id: "abc", secret: "hush\n[Global]" } }, "addons.cloudCredential.secret"],
  ])("%j is rejected", (addons, key) => {
    const { validationErrors, message } = catchSettingsError(() => buildSpec({ addons }));
    expect(validationErrors.map((validationError) => validationError.key)).toEqual([key]);
    expect(message).not.toContain("hush");
  });

  test("NodePorts open only with the controller, and only to the subnet and the listed CIDRs", () => {
    const listSources = (cloudController) => getNodePortAllowedCidrs(buildSpec({ addons: { cloudController } }));
    expect(listSources(undefined)).toEqual([]);
    expect(listSources(true)).toEqual(["10.0.0.0/24"]);
    expect(listSources({ provider: "ovn", allowedCidrs: ["192.0.2.0/24"] })).toEqual(["10.0.0.0/24", "192.0.2.0/24"]);
  });

  test("the images follow Kubernetes' minor, and are never ahead of it", () => {
    const minors = ["1.33.9", "1.34.0", "1.35.2", "1.99.0"].map((one) => CLOUD_IMAGES.cinderCsi(one).split(".").at(-2));
    expect(minors).toEqual(["33", "34", "35", "37"]);
  });
});

describe("cloud.conf", () => {
  test("quotes each value as gcfg requires", () => {
    const text = renderGcfg({ Global: { secret: ` #$%;\\n"' `, absent: undefined, flag: false } });
    expect(text).toBe(`[Global]\nsecret = " #$%;\\\\n\\"' "\nflag = "false"\n`);
  });

  test("has the cloud's region, interface and CA", () => {
    const files = renderCloudConfigFiles({ ...CREDENTIALS, tls: { ca: "PEM", rejectUnauthorized: true } }, {});
    expect(files["ca.crt"]).toBe("PEM");
    expect(files["cloud.conf"]).toContain('"north"\nos-endpoint-type = "internal"\nca-file = "/etc/cloud/ca.crt"\n');
    expect(files["cloud.conf"]).not.toContain("insecure");
  });

  test("supports OVN, and a network with no floating IPs", () => {
    const spec = buildSpec({ addons: { cloudController: { provider: "ovn", allowedCidrs: ["0.0.0.0/0"] } } });
    const { LoadBalancer } = buildLoadBalancerSections(spec, { subnetId: "subnet" });
    expect(LoadBalancer).toMatchObject({ "lb-method": "SOURCE_IP_PORT", "internal-lb": true });
  });
});

describe("the workloads", () => {
  test("keep the credential and a proxy's password in the Secret, and restart when it changes", async () => {
    const settings = { proxy: { http: "http://me:hush@proxy.example:3128" } };
    const { Secret, ...rest } = await buildObjectsByKind(buildCloudControllerManifests, settings);
    expect(atob(Secret.data.HTTPS_PROXY)).toContain("hush");
    expect(JSON.stringify(rest)).not.toMatch(/hush|the-secret/);
    expect(getPodSpec(rest.Deployment).containers[0].env.map(({ name }) => name)).toContain("HTTPS_PROXY");
    const next = { ...CREDENTIALS, auth: { ...CREDENTIALS.auth, applicationCredentialSecret: "another" } };
    expect((await buildObjectsByKind(buildCloudControllerManifests, settings, next)).Deployment).not.toEqual(
      rest.Deployment,
    );
    expect((await buildObjectsByKind(buildCloudControllerManifests, settings)).Deployment).toEqual(rest.Deployment);
  });

  test("give the credential to one container on control planes, and none to the node plugin", async () => {
    const { Deployment, DaemonSet, ConfigMap } = await buildObjectsByKind(buildCinderCsiManifests, {});
    const { containers, nodeSelector } = getPodSpec(Deployment);
    const mountingContainers = containers.filter(({ volumeMounts }) =>
      volumeMounts.some(({ name }) => name === "cloud"),
    );
    expect(mountingContainers.map(({ name }) => name)).toEqual(["plugin"]);
    expect(nodeSelector).toHaveProperty(["node-role.kubernetes.io/control-plane"]);
    expect(JSON.stringify([DaemonSet, ConfigMap])).not.toMatch(/secret|credential/i);
  });

  test("let the node plugin use the metadata service if the kernel does not see the config drive", async () => {
    const { DaemonSet, ConfigMap } = await buildObjectsByKind(buildCinderCsiManifests, {});
    const { hostNetwork, containers } = getPodSpec(DaemonSet);
    expect(ConfigMap.data["cloud.conf"]).toContain('search-order = "configDrive,metadataService"');
    expect([hostNetwork, containers[0].securityContext.runAsUser]).toEqual([true, 0]);
    const listeners = containers.flatMap(({ args }) => /--http-endpoint=(\S+)/.exec(args.join(" "))?.[1] ?? []);
    const probed = containers.flatMap(({ livenessProbe }) => livenessProbe?.httpGet ?? []);
    expect(listeners.toSorted()).toEqual(["127.0.0.1:10274", "127.0.0.1:10275"]);
    expect(probed.map(({ host, port }) => `${host}:${port}`)).toEqual(listeners.toSorted());
  });

  test.each([
    [{}, false, true],
    [{ volumeZone: "disks" }, true, true],
    [{ matchZones: true }, true, false],
  ])("pin a volume to its node's zone by name only on request: %j", async (settings, topology, ignored) => {
    const { Deployment, DaemonSet, Secret, StorageClass } = await buildObjectsByKind(buildCinderCsiManifests, {
      addons: { cinderCsi: settings },
    });
    for (const workload of [Deployment, DaemonSet]) {
      expect(getPodSpec(workload).containers[0].args).toContain(`--with-topology=${topology}`);
    }
    expect(atob(Secret.data["cloud.conf"])).toContain(`ignore-volume-az = "${ignored}"`);
    expect(StorageClass.parameters.availability).toBe(settings.volumeZone);
  });
});

test("cleanup waits for a pending load balancer, and skips what the controller does not own", async () => {
  const buildLoadBalancer = (id, cluster, status) => ({
    id,
    name: `kube_service_${cluster}_shop_${id}`,
    provisioning_status: status,
    vip_port_id: id,
  });
  const buildFloatingIp = (id, port, cluster) => ({
    id,
    port_id: port,
    description: `Floating IP for Kubernetes external service shop/${id} from cluster ${cluster}`,
  });
  const lists = {
    loadbalancers: [
      buildLoadBalancer("web", "c1", "ACTIVE"),
      buildLoadBalancer("broken", "c1", "ERROR"),
      buildLoadBalancer("busy", "c1", "PENDING_CREATE"),
      buildLoadBalancer("gone", "c1", "DELETED"),
      buildLoadBalancer("foreign", "c10", "ACTIVE"),
    ],
    floatingips: [
      buildFloatingIp("web", "web", "c1"),
      buildFloatingIp("inherited", "broken", "c10"),
      buildFloatingIp("moved", "server", "c1"),
    ],
  };
  const calls = [];
  const cloud = {
    access: { projectId: "project" },
    list: async (_service, _path, key) => lists[key],
    call: async (_service, method, path) => calls.push(`${method} ${path}`),
  };
  const remaining = await new CloudAddonResources(cloud, "c1").removeLoadBalancers(new Set());
  expect(remaining.map(({ id }) => id)).toEqual(["web", "broken", "busy"]);
  expect(calls).toEqual([
    "DELETE /floatingips/web",
    "DELETE /lbaas/loadbalancers/web?cascade=true",
    "DELETE /lbaas/loadbalancers/broken?cascade=true",
  ]);
});
