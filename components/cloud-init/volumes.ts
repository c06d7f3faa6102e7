import { HOST_LIB_DIRECTORY } from "../contracts/host-paths.ts";
import { buildScriptFile, buildUnitFile, type NodeFile } from "./files.ts";
import type { NodeValues } from "./node.ts";

/** The kubelet requires this unit, so that no pod writes into a directory whose volume is not mounted. */
const buildMountFiles = (script: string, scriptArguments: readonly (string | number)[]): NodeFile[] => [
  buildScriptFile(script),
  buildUnitFile("local-disks.service", {
    Unit: { Description: "Cinder volumes for pods", Before: "kubelet.service" },
    Service: {
      Type: "oneshot",
      RemainAfterExit: "yes",
      ExecStart: `${HOST_LIB_DIRECTORY}/${script} ${scriptArguments.join(" ")}`,
    },
    Install: { RequiredBy: "kubelet.service" },
  }),
];

/** For a minion. The schema allows a path no character that systemd interprets. */
export const buildVolumeFiles = ({ volumeIds }: NodeValues): NodeFile[] =>
  buildMountFiles(
    "disks.sh",
    Object.entries(volumeIds).flatMap(([path, volumeId]) => [volumeId, path]),
  );

export const buildEtcdVolumeFiles = ({ nodeSpec: { etcdVolume } }: NodeValues): NodeFile[] =>
  etcdVolume ? buildMountFiles("etcd-volume.sh", [etcdVolume.sizeGiB]) : [];
