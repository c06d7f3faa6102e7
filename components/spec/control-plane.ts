/** Settings of the control plane's components. */
import * as v from "./values.ts";

export const API_SERVER_FILES_DIRECTORY = "/etc/kubernetes/apiserver";
export const DEFAULT_NATIVE_ACCOUNT = "kube";

const flags = v.flags.default({}).describe("Further flags: texts, numbers, booleans or lists.");
const account = v.text("Use a Unix name, such as kube.", /^[a-z_][a-z0-9_-]{0,31}$/).optional();

export const componentSettings = {
  apiServer: v
    .section({
      arguments: flags,
      files: v
        .map(
          v.matching(/^\w[\w.-]{0,99}$/, "Use a file name of letters, digits, -, _ and . characters."),
          v.text("Use the file's text.", /^/),
        )
        .default({})
        .describe(`Texts by file name, which the API server reads under \`${API_SERVER_FILES_DIRECTORY}/\`.`),
    })
    .prefault({}),
  controllerManager: v
    .section({
      packaging: v.choice("container", "native").default("container").describe("A static pod, or a systemd service."),
      arguments: flags,
      environment: v
        .map(
          v.matching(/^[A-Za-z_]\w*$/, "Use a variable's name, such as GOMAXPROCS."),
          v.text("Use a line of text.", /^\P{Cc}*$/u),
        )
        .default({})
        .describe("Environment variables."),
      image: v.image.optional().describe("For `container`. By default, upstream's for `kubernetesVersion`."),
      user: account.describe(`For \`native\`. By default \`${DEFAULT_NATIVE_ACCOUNT}\`; the boot creates it.`),
      group: account.describe("For `native`. By default, the user's name."),
    })
    .prefault({}),
  scheduler: v.section({ arguments: flags }).prefault({}),
  etcd: v
    .section({
      arguments: flags,
      volume: v
        .section({
          sizeGiB: v.integer(1, 100_000).describe("The size of a Cinder volume for etcd. It goes with its server."),
          volumeType: v.volumeType.describe("That volume's type."),
        })
        .optional(),
    })
    .prefault({}),
  exposeMetrics: v.flag
    .default(false)
    .describe(
      "Lets nodes and pods scrape etcd on port 2381, the controller manager on 10257 and the scheduler on 10259.",
    ),
};

const level = v.choice("privileged", "baseline", "restricted").optional();

export const podSecurity = v.section({
  enforce: level.describe("The level below which a pod is rejected."),
  warn: level.describe("The level below which the client gets a warning."),
  audit: level.describe("The level below which the audit log notes it."),
  exemptNamespaces: v.list(v.dnsLabel(63)).default([]).describe("Namespaces to leave alone, besides `kube-system`."),
});

const generation = v.integer(0, 1_000_000).default(0);

export const rotation = v.section({
  kubeconfig: generation.describe("Raise it to revoke every administrator's kubeconfig, and issue a new one."),
  encryptionKey: generation.describe("Raise it to rotate the key that encrypts Secrets, in three runs of `up`."),
  ca: generation.describe(
    "Raise it to rotate the CAs, the service-account key and the stack's own credential, in three runs of `up`.",
  ),
});
