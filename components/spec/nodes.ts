import { z } from "zod";
import { METADATA_PREFIX } from "../contracts/identifiers.ts";
import { MAX_CONTROL_PLANES } from "./addresses.ts";
import { cloudInitPart } from "./cloud-init.ts";
import { componentSettings } from "./control-plane.ts";
import { kubelet } from "./kubelet.ts";
import { labels, taint } from "./labels.ts";
import { registryHost } from "./network.ts";
import { runtimeHandlers, sysctls } from "./node-runtime.ts";
import { SOFTWARE, type SoftwareName } from "./upstream.ts";
import * as v from "./values.ts";

export const MAX_NODES = 1000;
export const MAX_POOLS = 50;
const MAX_VOLUMES = 100;
export const CONTROL_PLANE = "control-plane";

const SYSTEM_PATH =
  /^\/(bin|boot|dev|etc|lib\w*|proc|run|sbin|sys|tmp|usr|var\/(run|tmp|lib\/(kubelet|containerd|etcd|cloud)))(\/|$)|^\/(var|var\/lib|opt)$/;

const localVolumes = v
  .map(
    v.matching(/^[a-z0-9]([a-z0-9-]{0,28}[a-z0-9])?$/, "Use at most 30 lowercase letters, digits and inner hyphens."),
    v.section({
      path: v
        .text("Use a plain absolute path, such as /mnt/data.", /^(\/(?!\.\.?(\/|$))[\w.-]+)+$/)
        .refine((path) => !SYSTEM_PATH.test(path), "The system uses this directory. Use one such as /mnt/data.")
        .describe("The directory on the node."),
      sizeGiB: v.integer(1, 1_000_000).describe("The capacity that claims are matched against."),
      cinder: v.flag.default(false).describe("Keeps the data on a Cinder volume, which outlives the node's server."),
      volumeType: v.volumeType.describe("That volume's type. Immutable."),
    }),
  )
  .refine((volumes) => Object.keys(volumes).length <= MAX_VOLUMES, `Use at most ${MAX_VOLUMES} volumes.`)
  .default({})
  .describe("Directories offered as PersistentVolumes of the StorageClass `local`.");

const machineSettings = {
  image: v.nameOrId("image").optional().describe("Overrides the cluster's image."),
  flavor: v.nameOrId("flavor").optional().describe("Overrides the cluster's flavor."),
  availabilityZones: v
    .list(v.text("Use a name that `openstack availability zone list --compute` shows."))
    .default([])
    .describe("Nova's zones, which the nodes take in turn. With none, Nova chooses."),
  rootVolume: v
    .section({
      sizeGiB: v.integer(1, 100_000).describe("The size of a Cinder volume to boot from. It goes with its server."),
      volumeType: v.volumeType.describe("That volume's type."),
    })
    .optional(),
  floatingIps: v.flag.default(false).describe("Gives each node a floating IP."),
  labels,
  metadata: v
    .map(
      v
        .matching(/^[\w:. -]{1,255}$/, "Use at most 255 letters, digits, spaces and - _ : . characters.")
        .refine((key) => !key.startsWith(METADATA_PREFIX), "The stack sets keys with this prefix. Use another."),
      v.text("Use a line of at most 255 characters.", /^[^\p{Cc}]{0,255}$/u),
    )
    .default({})
    .describe("Nova server metadata."),
  cloudInit: v.list(cloudInitPart).default([]).describe("Your own cloud-init parts. They run before the node joins."),
  kubelet: kubelet.prefault({}).describe("Merged over the cluster's `kubelet`."),
  sysctls: sysctls.default({}).describe("Kernel parameters, by name."),
  securityGroups: v
    .list(v.nameOrId("security group"))
    .default([])
    .describe("Existing security groups to add to the nodes' ports. Edits reach running nodes."),
};

const serverGroup = v
  .choice("soft-anti-affinity", "anti-affinity", "soft-affinity", "affinity", "none")
  .describe("The policy of the nodes' server group.");

export const DEFAULT_SERVER_GROUP_POLICY = "soft-anti-affinity";
export const DEFAULT_POOLS = { default: { count: 2 } } as const;

const COUNT_HINT = "Use 1, 3 or 5: etcd needs an odd number.";

export const controlPlane = v.section({
  count: v
    .integer(1, MAX_CONTROL_PLANES, COUNT_HINT)
    .refine((count) => count % 2 === 1, COUNT_HINT)
    .default(3)
    .describe("1, 3 or 5 nodes, each with an etcd member."),
  ...machineSettings,
  serverGroup: serverGroup.default(DEFAULT_SERVER_GROUP_POLICY),
  ...componentSettings,
});

const overridesByIndex = v.map(
  v.matching(/^(0|[1-9]\d*)$/, "Use the node's index, from the `nodes` output."),
  v.section({ labels, localVolumes }),
);

/** `pulumi config set --path` writes a list for `nodes[0]`. */
const nodeOverrides = z.preprocess(
  (value: z.input<typeof overridesByIndex>) => (Array.isArray(value) ? { ...value } : value),
  overridesByIndex,
);

export const minionPools = v
  .map(
    v
      .matching(/^[a-z]([a-z0-9-]{0,28}[a-z0-9])?$/, "Use at most 30 lowercase letters, digits and inner hyphens.")
      .refine((name) => name !== CONTROL_PLANE, "That is the control plane's name. Use another."),
    v.section({
      count: v.integer(0, MAX_NODES).describe("The number of nodes."),
      skipIndexes: v
        .list(v.integer(0, 2 * MAX_NODES))
        .default([])
        .describe("Indexes that have no node. Add one and lower `count` to remove that very node."),
      maxUnavailable: v.integer(1, MAX_NODES).default(1).describe("How many nodes a roll takes out at once."),
      kubernetesVersion: v.version
        .optional()
        .describe("Holds the pool's kubelets at this release, at most three minors behind the cluster's."),
      ...machineSettings,
      additionalNetworks: v
        .list(v.nameOrId("network"))
        .refine((names) => new Set(names).size === names.length, "List each network once.")
        .default([])
        .describe("Existing networks in which each node gets a further port. They carry no default route."),
      runtimeHandlers: runtimeHandlers
        .default({})
        .describe("containerd's runtime handlers, by name. Each gets a RuntimeClass of that name."),
      serverGroup: serverGroup.default("none"),
      taints: v.list(taint).default([]).describe("Node taints. Edits reach running nodes."),
      localVolumes,
      nodes: nodeOverrides.default({}).describe("What single nodes add to the pool's settings, by index."),
    }),
  )
  .refine((pools) => Object.keys(pools).length <= MAX_POOLS, `Use at most ${MAX_POOLS} pools.`);

export const ssh = v.section({
  keyPair: v.text("Use the name that `openstack keypair list` shows.").optional().describe("A Nova key pair's name."),
  publicKey: v
    .text(
      "Use the one line of a .pub file, such as `ssh-ed25519 AAAA... me`.",
      /^\s*(ssh|ecdsa|sk)-[\w@.-]+ AAAA[A-Za-z0-9+/]+=*( [^\p{Cc}]*)?\s*$/u,
    )
    .transform((key) => key.trim())
    .optional()
    .describe("An OpenSSH public key."),
  user: v
    .text("Use a Unix user name other than root, such as ops.", /^(?!root$)[a-z_][a-z0-9_-]{0,31}$/)
    .optional()
    .describe("The login user. By default, the image's."),
  allowedCidrs: v.list(v.cidr()).default([]).describe("Who may reach port 22. By default, nobody outside."),
});

export const bastion = v.addon({
  allowedCidrs: v.list(v.cidr()).default([]).describe("Who may reach its port 22. Required."),
  image: machineSettings.image,
  flavor: machineSettings.flavor,
  rootVolume: machineSettings.rootVolume,
});

const buildReleaseSchema = (name: SoftwareName) =>
  v.section({
    version: v.version
      .refine((version) => name !== "containerd" || !/^[01]\./.test(version), "Use containerd 2 or later.")
      .describe(`Instead of ${SOFTWARE[name].pinned.version}.`),
    sha256: v
      .text("Use the 64 hexadecimal digits that sha256sum prints.", /^[0-9a-f]{64}$/)
      .optional()
      .describe("The download's checksum. By default, the one published beside it."),
  });

export const software = v.section({
  containerd: buildReleaseSchema("containerd").optional(),
  runc: buildReleaseSchema("runc").optional(),
  cniPlugins: buildReleaseSchema("cniPlugins").optional(),
  crictl: buildReleaseSchema("crictl").optional(),
});

export const registryCredentials = v.map(
  registryHost.refine((host) => host !== "default", "A login is for one registry. Use its host, such as docker.io."),
  v.section({
    username: v.text("Use a user name with no colon.", /^[^:\p{Cc}]+$/u).describe("The user."),
    password: v.text("Use a password or token.", /./s).describe("The password. Set it with `--secret`."),
  }),
);
