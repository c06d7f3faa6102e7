/** Settings of the addons that call the cloud from inside the cluster. */
import type { CrossCheck } from "../cross-checks.ts";
import type { ValidationError } from "../errors.ts";
import type { Spec } from "../schema.ts";
import { CLOUD_IMAGES } from "../upstream.ts";
import * as v from "../values.ts";
import { podSettings } from "./pods.ts";

const singleLine = v.text("Use a single line of text.");
const duration = v.text("Use a duration such as 5s.", /^\d+[sm]$/);

/** Upstream silently ignores unknown keys, so the schema lists each one. */
const loadBalancerOptions = v.section({
  "internal-lb": v.flag.optional().describe("No balancer gets a floating IP. True with no external network."),
  "floating-subnet-id": singleLine.optional().describe("The external subnet that floating IPs come from."),
  "flavor-id": singleLine.optional().describe("Octavia's flavor."),
  "availability-zone": singleLine.optional().describe("Octavia's zone."),
  "lb-method": v
    .choice("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT")
    .optional()
    .describe("`ROUND_ROBIN`, or with OVN `SOURCE_IP_PORT`."),
  "node-selector": singleLine.optional().describe("The labels of the nodes that take traffic, as `key=value,key`."),
  "create-monitor": v.flag.optional().describe("Whether balancers check their nodes. True unless set."),
  "monitor-delay": duration.optional().describe("The time between checks."),
  "monitor-timeout": duration.optional().describe("How long a check may take."),
  "monitor-max-retries": v.integer(1, 10).optional().describe("The good checks that bring a node in."),
  "monitor-max-retries-down": v.integer(1, 10).optional().describe("The bad checks that take a node out."),
  "max-shared-lb": v.integer(1, 100).optional().describe("How many Services may share a balancer."),
  "enable-ingress-hostname": v.flag.optional().describe("Gives a Service with the PROXY protocol a host name."),
  "ingress-hostname-suffix": v.hostname.optional().describe("The end of that name."),
  "default-tls-container-ref": singleLine.optional().describe("A Barbican container, with which listeners end TLS."),
  "provider-requires-serial-api-calls": v.flag.optional().describe("For a driver with no bulk calls."),
  "manage-security-groups": v.flag
    .optional()
    .describe("Adds a group for each Service to the nodes' ports. `pulumi up --refresh` takes them off again."),
});

const cloudController = v.addon({
  provider: v.octaviaProvider.describe("Octavia's driver, such as `amphora` or `ovn`."),
  allowedCidrs: v
    .list(v.cidr())
    .default([])
    .describe("Who may reach NodePorts besides the nodes' subnet. OVN keeps clients' addresses, and so needs this."),
  options: loadBalancerOptions.prefault({}).describe("Further keys of upstream's `[LoadBalancer]` section."),
  image: v.image.optional().describe("The controller's image. By default, upstream's for `kubernetesVersion`."),
  requests: v.requests({ cpu: "50m", memory: "64Mi" }),
  ...podSettings,
});

const buildSidecarSchema = (
  key: "provisioner" | "attacher" | "resizer" | "registrar" | "livenessProbe",
  purpose: string,
) => v.image.default(CLOUD_IMAGES[key]).describe(`The sidecar that ${purpose}.`);

const cinderCsi = v.addon({
  defaultClass: v.flag.default(true).describe("Whether a claim that names no class gets the class `cinder`."),
  volumeType: v.nameOrId("volume type").optional().describe("The class's volume type. By default, Cinder's default."),
  reclaimPolicy: v
    .choice("Delete", "Retain")
    .default("Delete")
    .describe("What becomes of a volume when its claim is deleted."),
  matchZones: v.flag
    .default(false)
    .describe("Makes each volume in the zone of its pod's node. Nova's and Cinder's zones must have the same names."),
  volumeZone: v
    .text("Use a name that `openstack availability zone list --volume` shows.")
    .optional()
    .describe("The zone of the class's volumes. By default, Cinder's default."),
  maxVolumesPerNode: v
    .integer(1, 256)
    .default(25)
    .describe("How many claims the scheduler puts on a node. With virtio-scsi, a server takes more."),
  rescanOnResize: v.flag.default(false).describe("Rescans a grown disk, for hypervisors that do not announce it."),
  image: v.image.optional().describe("The plugin's image. By default, upstream's for `kubernetesVersion`."),
  sidecarImages: v
    .section({
      provisioner: buildSidecarSchema("provisioner", "makes and deletes volumes"),
      attacher: buildSidecarSchema("attacher", "attaches them"),
      resizer: buildSidecarSchema("resizer", "grows them"),
      registrar: buildSidecarSchema("registrar", "registers the plugin with the kubelet"),
      livenessProbe: buildSidecarSchema("livenessProbe", "answers the plugin's probes"),
    })
    .prefault({}),
  requests: v.requests({ cpu: "20m", memory: "48Mi" }).describe("The plugin's requests. Each sidecar adds a little."),
  ...podSettings,
});

const cloudCredential = v.section({
  rotation: v.integer(0, 1_000_000).default(0).describe("Change it to replace the credential that the stack makes."),
  roles: v
    .list(v.text("Use a role's name, such as member."))
    .default([])
    .describe("That credential's roles. With none, it has all that its maker has in the project."),
  id: v
    .text("Use the id that `openstack application credential list` shows.", /^[\w-]+$/)
    .optional()
    .describe("An application credential of your own. The stack then makes none."),
  secret: v.text("Use the application credential's secret.").optional().describe("Its secret. Set it with `--secret`."),
});

export const cloudSettings = {
  cloudController: cloudController
    .prefault(false)
    .describe("An Octavia balancer for each Service of type LoadBalancer."),
  cinderCsi: cinderCsi.prefault(false).describe("Cinder volumes for PersistentVolumeClaims."),
  cloudCredential: cloudCredential.prefault({}).describe("What `cloudController` and `cinderCsi` log in with."),
};

/** The CIDRs that must reach the NodePorts over TCP and UDP. Amphorae and health checks use the node subnet. */
export function getNodePortAllowedCidrs({ addons, network }: Spec): string[] {
  const { enabled, allowedCidrs } = addons.cloudController;
  return enabled ? [...new Set([network.nodeCidr, ...allowedCidrs])] : [];
}

function* validateCloudController({ addons }: Partial<Spec>): Iterable<ValidationError> {
  if (!addons?.cloudController.enabled) return;
  const { provider, allowedCidrs, options } = addons.cloudController;
  if (addons.loadBalancers.enabled) {
    const hint = "It and addons.loadBalancers would both serve each Service of type LoadBalancer. Switch one off.";
    yield { key: "addons.cloudController", value: true, hint };
  }
  if (provider !== "ovn") return;
  if (allowedCidrs.length === 0 && !options["manage-security-groups"] && !options["internal-lb"]) {
    const hint = "OVN passes on each client's own address. List the CIDRs that may connect; 0.0.0.0/0 is everyone.";
    yield { key: "addons.cloudController.allowedCidrs", value: undefined, hint };
  }
  const method = options["lb-method"];
  if (method && !method.startsWith("SOURCE_IP")) {
    const hint = "OVN does not have that method. Use SOURCE_IP_PORT.";
    yield { key: "addons.cloudController.options.lb-method", value: method, hint };
  }
}

function* validateVolumeZone({ addons }: Partial<Spec>): Iterable<ValidationError> {
  if (!addons?.cinderCsi.matchZones || !addons.cinderCsi.volumeZone) return;
  const hint = "With matchZones, each volume is in its node's zone. Remove one of the two.";
  yield { key: "addons.cinderCsi.volumeZone", value: addons.cinderCsi.volumeZone, hint };
}

function* validateCloudCredential({ addons }: Partial<Spec>): Iterable<ValidationError> {
  if (!addons) return;
  const { id, secret, roles, rotation } = addons.cloudCredential;
  const key = "addons.cloudCredential";
  if (!id !== !secret)
    yield { key: `${key}.${id ? "secret" : "id"}`, value: undefined, hint: "Set both id and secret." };
  const hint = "It is for a credential that the stack makes. Remove it, or else id and secret.";
  if (id && roles.length > 0) yield { key: `${key}.roles`, value: roles, hint };
  if (id && rotation > 0) yield { key: `${key}.rotation`, value: rotation, hint };
}

export const cloudChecks: readonly CrossCheck[] = [
  validateCloudController,
  validateVolumeZone,
  validateCloudCredential,
];
