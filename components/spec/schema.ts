import semver from "semver";
import type { z } from "zod";
import { addons } from "./addons/index.ts";
import { api } from "./api.ts";
import { backup, restore } from "./backup.ts";
import { authority } from "./certificate-authority.ts";
import { podSecurity, rotation } from "./control-plane.ts";
import { kubelet } from "./kubelet.ts";
import { mirrors, network, proxy } from "./network.ts";
import { bastion, controlPlane, DEFAULT_POOLS, minionPools, registryCredentials, software, ssh } from "./nodes.ts";
import { MIN_KUBERNETES_MINOR } from "./upstream.ts";
import * as v from "./values.ts";

export const PROJECT = "openstack-k8s";

const YEAR_SECONDS = 365 * 86_400;

export const settings = {
  kubernetesVersion: v.version
    .refine(
      (version) => semver.satisfies(version, `^1.${MIN_KUBERNETES_MINOR}`),
      `Use Kubernetes 1.${MIN_KUBERNETES_MINOR} or later.`,
    )
    .describe("The Kubernetes release, in three parts."),
  image: v.nameOrId("image").describe("A stock Debian or Ubuntu cloud image, by name or id."),
  flavor: v.nameOrId("flavor").describe("The nodes' flavor, by name or id."),
  api: api.prefault({}),
  // A host name has 63 characters, and `-node-12345678` takes 14.
  name: v.dnsLabel(49).describe("The prefix of every name; by default the stack's name. Immutable."),
  externalNetwork: v
    .nameOrId("network")
    .optional()
    .describe("Where floating IPs come from; by default the only one. Immutable."),
  protect: v.flag.default(false).describe("Makes `pulumi destroy` refuse. Nodes still roll and scale."),
  consoleLog: v.flag
    .default(true)
    .describe("Whether Nova gives console logs. With `false`, a control plane's key for its join is in its user-data."),
  waitTimeoutSeconds: v.integer(10, 86_400).default(900).describe("How long a node may take to join, or to drain."),
  network: network.prefault({}),
  proxy: proxy.prefault({}),
  mirrors: mirrors.prefault({}),
  software: software.prefault({}),
  ssh: ssh.prefault({}),
  bastion: bastion
    .prefault(false)
    .describe("A server with a floating IP, through which SSH reaches nodes and the API."),
  trustedCas: v
    .list(v.certificates)
    .default([])
    .describe("Further CAs that nodes, backups and restores trust, as PEM."),
  registryCredentials: registryCredentials.default({}).describe("Logins for image pulls, by registry host."),
  ntpServers: v.list(v.hostname).default([]).describe("Time servers. With none, the image's are used."),
  certificates: v
    .section({
      authority: authority.optional(),
      nodeSeconds: v
        .integer(120, 10 * YEAR_SECONDS)
        .optional()
        .describe("The validity period of the nodes' certificates, which renew by themselves. By default, a year."),
      kubeconfigSeconds: v
        .integer(20, 10 * YEAR_SECONDS)
        .default(YEAR_SECONDS)
        .describe("The validity period of the `kubeconfig` output. Any `up` in its second half renews it."),
    })
    .prefault({}),
  rotation: rotation.prefault({}),
  featureGates: v.featureGates.default({}).describe("Feature gates for every component of Kubernetes, by name."),
  podSecurity: podSecurity.optional().describe("The Pod Security levels of a namespace that has no label of its own."),
  kubelet: kubelet.prefault({}).describe("For every node."),
  controlPlane: controlPlane.prefault({}),
  minionPools: minionPools.prefault(DEFAULT_POOLS).describe("Groups of worker nodes, by name."),
  replaceNodes: v
    .list(v.text("Use a node's name or its server's id."))
    .default([])
    .describe(
      "Nodes to drain and replace, by name or server id. An entry acts once, since the new server has a new name.",
    ),
  discardLocalData: v
    .list(v.text("Use a node's name or its server's id."))
    .default([])
    .describe("Nodes that may go although their local volumes are bound."),
  backup: backup.optional(),
  restore: restore.optional(),
  addons: addons.prefault({}),
};

export const schema = v.section(settings);

/** A cluster's settings, as written in a stack file. */
export type Settings = Omit<z.input<typeof schema>, "name"> & { readonly name?: string };
/** The validated settings, with every default applied. */
export type Spec = z.output<typeof schema>;

export const hasPodNetwork = ({ network }: Spec): boolean => network.cni !== "none";

export const getNodeCertificateSeconds = ({ certificates }: Spec): number => certificates.nodeSeconds ?? YEAR_SECONDS;
