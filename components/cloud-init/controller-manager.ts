/** The controller manager as a systemd service. */
import {
  HOST_CONFIG_DIRECTORY,
  HOST_LIB_DIRECTORY,
  HOST_PKI_DIRECTORY,
  SIGNING_CA_FILE,
} from "../contracts/host-paths.ts";
import { DEFAULT_NATIVE_ACCOUNT } from "../spec/control-plane.ts";
import type { Spec } from "../spec/schema.ts";
import { buildScriptFile, buildSecretFile, buildUnitFile, INSTALL_AT_BOOT, joinLines, type NodeFile } from "./files.ts";

const ENVIRONMENT_PATH = "/etc/default/kube-controller-manager";

/** They stay root's. systemd gives the service a private copy of each at its start. */
const CREDENTIAL_PATHS = [
  `${HOST_CONFIG_DIRECTORY}/kube-controller-manager.yaml`,
  "/etc/kubernetes/controller-manager.conf",
  SIGNING_CA_FILE,
  ...["ca.crt", "ca.key", "front-proxy-ca.crt", "sa.key"].map((name) => `${HOST_PKI_DIRECTORY}/${name}`),
];

export function getNativeAccount({ controlPlane }: Spec): [user: string, group: string] {
  const { user = DEFAULT_NATIVE_ACCOUNT, group = user } = controlPlane.controllerManager;
  return [user, group];
}

export function buildControllerManagerFiles(spec: Spec): NodeFile[] {
  const [User, Group] = getNativeAccount(spec);
  const variables = Object.entries(spec.controlPlane.controllerManager.environment).map(
    ([name, value]) => `${name}="${value.replace(/["\\`$]/g, "\\$&")}"`,
  );
  return [
    buildScriptFile("controller-manager.py"),
    buildSecretFile(ENVIRONMENT_PATH, joinLines(variables)),
    buildUnitFile("kube-controller-manager.service", {
      Unit: { Description: "Kubernetes controller manager", After: "network.target", StartLimitIntervalSec: 0 },
      Service: {
        // The schema allows these names no character that systemd interprets.
        User,
        Group,
        NoNewPrivileges: "yes",
        EnvironmentFile: ENVIRONMENT_PATH,
        LoadCredential: CREDENTIAL_PATHS.map((path) => `${path.split("/").at(-1)}:${path}`),
        ExecStart: `/usr/bin/python3 ${HOST_LIB_DIRECTORY}/controller-manager.py ${CREDENTIAL_PATHS.join(" ")}`,
        Restart: "always",
        RestartSec: 2,
      },
      Install: INSTALL_AT_BOOT,
    }),
  ];
}
