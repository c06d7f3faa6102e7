import { renameSync } from "node:fs";
import { CURRENT_VERSION } from "./versions.ts";

/** Removes `path` from the lab's file mirror while `action` runs. */
export async function runWithoutDownload(path, action) {
  const file = `${process.env.LAB_FILES}/${path}`;
  renameSync(file, `${file}.away`);
  try {
    return await action();
  } finally {
    renameSync(`${file}.away`, file);
  }
}

export const KUBELET_DOWNLOAD = `dl.k8s.io/release/v${CURRENT_VERSION}/bin/linux/amd64/kubelet`;
