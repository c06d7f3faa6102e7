/**
 * A program, since vitest's transform breaks Pulumi's closure serialization. It runs `Cluster` under Pulumi's mocks, on
 * loopback fakes of the cloud and the API: a preview, a first `up`, then a roll. It prints what each registered.
 */
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { LABELS, METADATA_KEYS } from "../../../components/contracts/identifiers.ts";
import { Cluster } from "../../../components/index.ts";
import { issueCertificate } from "../../../components/pki/certificates.ts";
import { create as createPki } from "../../../components/provider/handlers/pki.ts";
import { awaitOutput } from "../../../components/pulumi/outputs.ts";
import { computeAddressLayout } from "../../../components/spec/addresses.ts";
import { REQUIRED_SETTINGS } from "./settings.ts";

const pki = await createPki();
/** The resources that the last `up` created. */
let createdResources = [];
const listByType = (type) => createdResources.filter((resource) => resource.type.endsWith(`:${type}`));

function handleCloudRequest({ pathname, searchParams }) {
  const name = searchParams.get("name");
  const servers = listByType("Instance").map(({ id, inputs }) => ({
    id,
    name: inputs.name,
    status: "ACTIVE",
    created: "",
    image: { id: inputs.imageId },
    flavor: { id: inputs.flavorId },
    metadata: { ...inputs.metadata, [METADATA_KEYS.state]: "ready" },
  }));
  const ports = listByType("Port").map(({ id, inputs, state }) => ({
    id,
    name: inputs.name,
    created_at: "",
    fixed_ips: [{ ip_address: state.allFixedIps[0] }],
    device_id: listByType("Instance").find((server) => server.inputs.networks[0].port === id)?.id ?? "",
  }));
  const api = {
    fixed_ip_address: computeAddressLayout("10.0.0.0/24").api,
    floating_ip_address: "127.0.0.1",
    port_id: "Port-cluster-api",
  };
  return {
    "/image/v2/images": { images: [{ id: `id-${name}`, name, status: "active", min_ram: 0, min_disk: 0 }] },
    "/compute/flavors/detail": {
      flavors: [{ id: "3", name: REQUIRED_SETTINGS.flavor, vcpus: 2, ram: 4096, disk: 40 }],
    },
    "/compute/limits": { limits: { absolute: {} } },
    "/compute/servers/detail": { servers },
    "/compute/os-keypairs": { keypairs: [{ keypair: { name: "ops" } }] },
    "/compute/os-availability-zone": { availabilityZoneInfo: [{ zoneName: "az1" }] },
    "/volumev3/os-availability-zone": { availabilityZoneInfo: [] },
    "/volumev3/limits": { limits: { absolute: {} } },
    "/volumev3/types": { volume_types: [] },
    "/volumev3/volumes/detail": { volumes: [] },
    "/network/v2.0/networks": { networks: [{ id: "id-public", name: "public" }] },
    "/network/v2.0/ports": { ports },
    "/network/v2.0/routers": { routers: [] },
    "/network/v2.0/floatingips": { floatingips: [api] },
    "/network/v2.0/security-groups": { security_groups: [] },
    "/load-balancer/v2/lbaas/providers": { providers: [{ name: "amphora" }, { name: "ovn" }] },
    "/load-balancer/v2/lbaas/loadbalancers": { loadbalancers: [{ vip_address: api.fixed_ip_address }] },
  }[pathname];
}

function handleKubernetesRequest({ pathname }) {
  const nodes = listByType("Instance").map(({ id, inputs: { name } }) => ({
    metadata: { name, labels: { [LABELS.server]: id } },
    status: { conditions: [{ type: "Ready", status: "True" }] },
  }));
  return { items: /\/(configmaps|nodes)$/.test(pathname) ? nodes : [] };
}

async function startServer(server, handler) {
  server.on("request", (request, response) => {
    const body = request.method === "GET" ? handler(new URL(request.url, "http://127.0.0.1")) : undefined;
    response.writeHead(body ? 200 : 404, { "Content-Type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.unref().address().port;
}

const cloudPort = await startServer(http.createServer(), handleCloudRequest);
const apiTls = await issueCertificate(pki.outs.secrets.ca, { hosts: ["kubernetes"] }, 600);
const apiPort = await startServer(https.createServer(apiTls), handleKubernetesRequest);

const serviceCatalogs = ["compute", "network", "image", "load-balancer", "identity", "volumev3"].map((type) => ({
  type,
  endpoints: [{ interface: "public", url: `http://127.0.0.1:${cloudPort}/${type}` }],
}));

/** The outputs that providers compute, by the last segment of a resource's type. */
const computeOutputs = (inputs) => ({
  Pki: pki.outs,
  Credential: { pair: pki.outs.secrets.stack },
  Network: { mtu: 1442 },
  Port: { allFixedIps: [inputs.fixedIps?.[0].ipAddress ?? "10.0.0.20"] },
  LoadBalancer: { vipPortId: "Port-of-octavia", vipAddress: "10.0.0.2" },
  FloatingIp: { address: "127.0.0.1" },
  Readiness: { runId: inputs.run?.value?.runId },
  RandomPassword: { result: "password" },
});

async function runStack(settings, preview = false) {
  const resources = [];
  async function newResource({ type, name, inputs: { __provider, ...inputs } }) {
    const kind = type.split(":").at(-1);
    // Whatever does not wait for this port is recorded before it.
    if (kind === "Port" && name.endsWith("control-plane-2")) await sleep(300);
    const [id, state] = [`${kind}-${name}`, { ...inputs, ...computeOutputs(inputs)[kind] }];
    resources.push({ type, name, id, inputs, state });
    return preview ? { id: undefined, state: inputs } : { id, state };
  }
  const call = () => ({ tokenId: "the-cloud-token", projectId: "project", serviceCatalogs });
  await pulumi.runtime.setMocks({ newResource, call }, "openstack-k8s", "dev", preview);
  pulumi.runtime.getMonitor().registerResourceHook = (_, done) => done(null);
  const api = { ...REQUIRED_SETTINGS.api, port: apiPort };
  // The mocks receive no resource options.
  const serverOptions = [];
  const options = new Map();
  const triggers = [];
  const declared = new Map();
  function recordOptions({ resource, type, name, opts }) {
    const { ignoreChanges, replaceOnChanges, deleteBeforeReplace, replacementTrigger } = opts;
    declared.set(`${type} ${name}`, resource);
    const recordedOptions = { ignoreChanges, replaceOnChanges, deleteBeforeReplace };
    if (type.endsWith(":Instance")) serverOptions.push({ ...recordedOptions });
    options.set(`${type} ${name}`, recordedOptions);
    if (replacementTrigger)
      triggers.push(
        awaitOutput(replacementTrigger).then((value) => Object.assign(recordedOptions, { replacementTrigger: value })),
      );
  }
  const cluster = new Cluster(
    "cluster",
    { ...REQUIRED_SETTINGS, api, ...settings },
    { transformations: [recordOptions] },
  );
  const [kubeconfig, nodes] = [await awaitOutput(cluster.kubeconfig), await awaitOutput(cluster.nodes)];
  await awaitOutput(cluster.provider.urn);
  await Promise.all(triggers);
  if (!preview) createdResources = resources;
  const secret = await pulumi.isSecret(cluster.kubeconfig);
  return {
    resources: await Promise.all(
      resources.map(async ({ type, name, inputs }) => ({
        type,
        name,
        urn: await awaitOutput(pulumi.output(declared.get(`${type} ${name}`)?.urn ?? `::::${type}::${name}`)),
        inputs,
        options: options.get(`${type} ${name}`),
      })),
    ),
    serverOptions,
    kubeconfig,
    secret,
    nodes,
  };
}

const runs = process.argv.includes("--first-only")
  ? { first: await runStack({}) }
  : {
      preview: await runStack({}, true),
      first: await runStack({}),
      roll: await runStack({ image: "ubuntu-24" }),
    };
process.stdout.write(JSON.stringify({ ...runs, apiPort, secrets: pki.outs.secrets }), () => process.exit());
