/** Warns about a `kubernetesVersion` that upstream no longer supports, or that this package has not been tested with. */
import semver from "semver";
import { getKubernetesMinor } from "./upstream.ts";

export function listSupportWarnings(kubernetesVersion: string, now = new Date()): string[] {
  const { minor, endOfLife } = getKubernetesMinor(kubernetesVersion);
  const subject = `kubernetesVersion is "${kubernetesVersion}".`;
  if (semver.minor(kubernetesVersion) > minor) {
    return [`${subject} This package is tested up to 1.${minor}. Use that, or upgrade the package.`];
  }
  if (now.toISOString().slice(0, 10) <= endOfLife) return [];
  return [
    `${subject} Upstream's support for 1.${minor} ended on ${endOfLife}, so it gets no security fixes. ` +
      "Upgrade to a supported release, one minor version at a time.",
  ];
}
