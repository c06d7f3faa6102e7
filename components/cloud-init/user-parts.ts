/** A user's parts in the archive, and the files that run them. A node with no such part gets none of this. */

import { HOST_CONFIG_DIRECTORY, HOST_LIB_DIRECTORY, HOST_STATE_DIRECTORY } from "../contracts/host-paths.ts";
import { getListValue, PART_TYPES } from "../spec/cloud-init.ts";
import type { NodeSpec } from "../spec/node-specs.ts";
import { buildCloudConfigPart, MERGE_RULES, type MimePart } from "./archive.ts";
import {
  buildScriptFile,
  buildSecretFile,
  buildUnitFile,
  INSTALL_AT_BOOT,
  joinLines,
  type NodeFile,
  renderShellVariables,
} from "./files.ts";
import {
  formatBootcmdFailure,
  groupByCommandList,
  isBoothook,
  listCheckSteps,
  listScriptSteps,
  listUserParts,
  type UserPart,
} from "./user-steps.ts";

const RUNCMD_SEPARATOR = "#openstack-k8s-next-part";

/** cloud-init marks a module as run before it runs it, so it must start none during a shutdown. */
const WAIT_DURING_SHUTDOWN = "while systemctl list-jobs shutdown.target | grep -qF shutdown.target; do sleep 1; done";

function buildSeparators(parts: readonly UserPart[], part: UserPart): MimePart[] {
  const findGroupIndex = (key: "runcmd" | "bootcmd"): number =>
    groupByCommandList(parts, key).findIndex(([first]) => first === part);
  const bootcmdIndex = findGroupIndex("bootcmd");
  const config = {
    ...(findGroupIndex("runcmd") > 0 && { runcmd: [RUNCMD_SEPARATOR] }),
    ...(bootcmdIndex > 0 && { bootcmd: [`[ $? = 0 ] || echo ${formatBootcmdFailure(bootcmdIndex - 1)}`] }),
  };
  return Object.keys(config).length > 0
    ? [buildCloudConfigPart(`separator-${part.index}`, config, MERGE_RULES.append)]
    : [];
}

function buildRebootParts(parts: readonly UserPart[]): MimePart[] {
  const boothook: MimePart = {
    name: "after-boothooks",
    type: PART_TYPES["#cloud-boothook"],
    content: joinLines(["#cloud-boothook", "#!/bin/sh", WAIT_DURING_SHUTDOWN]),
  };
  const bootcmd = ["bootcmd_status=$?", WAIT_DURING_SHUTDOWN, "exit $bootcmd_status"];
  // A boot step reboots instead, after the scripts that its condition may depend on.
  const power_state = { mode: "reboot", condition: false };
  return [
    ...(parts.some(isBoothook) ? [boothook] : []),
    ...(groupByCommandList(parts, "bootcmd").length > 0
      ? [buildCloudConfigPart("after-bootcmd", { bootcmd }, MERGE_RULES.append)]
      : []),
    ...(parts.some(({ config }) => config.power_state)
      ? [buildCloudConfigPart("power-state", { power_state }, MERGE_RULES.replace)]
      : []),
  ];
}

export function buildUserParts({ cloudInit }: NodeSpec): MimePart[] {
  const parts = listUserParts(cloudInit);
  const archived = parts.flatMap((part): MimePart[] => {
    const { name, content } = part;
    const [, type = "text/plain"] = Object.entries(PART_TYPES).find(([start]) => content.startsWith(start)) ?? [];
    return [...buildSeparators(parts, part), { name, type, content }];
  });
  return [...archived, ...buildRebootParts(parts)];
}

/** cloud-init's mounts are `nofail` by default, so after a reboot nothing else waits for them. */
function buildMountDropIns({ localVolumes }: NodeSpec): NodeFile[] {
  // The schema allows a path no character that systemd interprets.
  const paths = ["/var/lib/kubelet", "/var/lib/etcd", ...Object.values(localVolumes).map(({ path }) => path)];
  return [
    buildUnitFile("kubelet.service.d/user-mounts.conf", { Unit: { RequiresMountsFor: paths } }),
    buildUnitFile("containerd.service.d/user-mounts.conf", { Unit: { RequiresMountsFor: "/var/lib/containerd" } }),
  ];
}

export function buildUserPartFiles(nodeSpec: NodeSpec): NodeFile[] {
  const parts = listUserParts(nodeSpec.cloudInit);
  const [checks, scripts] = [listCheckSteps(parts), listScriptSteps(parts)];
  const variables = renderShellVariables({
    CHECK_NAMES: checks.map(({ name }) => name),
    CHECK_PATTERNS: checks.map(({ pattern }) => pattern),
    SCRIPT_NAMES: scripts.map(({ name }) => name),
    SCRIPT_FILES: scripts.map(({ fileName }) => fileName),
    // Without one of the user's, a runcmd is the image's or the cloud's, and stays with cloud-init.
    RUNCMD_SEPARATOR: groupByCommandList(parts, "runcmd").length > 0 ? RUNCMD_SEPARATOR : "",
  });
  return [
    buildSecretFile(`${HOST_CONFIG_DIRECTORY}/user-parts.env`, variables),
    buildScriptFile("user-parts.sh"),
    buildScriptFile("boot.sh"),
    ...scripts.flatMap(({ fileName, content }) =>
      content ? [{ path: `${HOST_STATE_DIRECTORY}/scripts/${fileName}`, content, permissions: "0700" }] : [],
    ),
    buildUnitFile("openstack-k8s-boot.service", {
      Unit: {
        Description: "First boot of a Kubernetes node",
        Wants: "network-online.target",
        // cloud-final follows multi-user.target. Naming the target here keeps it from waiting for this unit.
        After: "network-online.target multi-user.target cloud-final.service",
        ConditionPathExists: `${HOST_STATE_DIRECTORY}/boot-pending`,
      },
      Service: {
        ExecStart: `${HOST_LIB_DIRECTORY}/boot.sh`,
        // Background processes, such as image pulls, outlive the script.
        RemainAfterExit: "yes",
        // At a shutdown only the boot script gets SIGTERM, and the running part has this long to finish.
        KillMode: "mixed",
        TimeoutStopSec: 30,
        IgnoreSIGPIPE: "no",
        TasksMax: "infinity",
      },
      Install: INSTALL_AT_BOOT,
    }),
    ...(parts.some(({ config }) => getListValue(config, "mounts").length > 0) ? buildMountDropIns(nodeSpec) : []),
  ];
}
