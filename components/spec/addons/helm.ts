/** Settings of Helm releases. */
import type { ValidationError } from "../errors.ts";
import type { Spec } from "../schema.ts";
import * as v from "../values.ts";

/** A directory is relative to the program's, so that the state is the same on every machine. */
export const isChartDirectory = (repository: string): boolean => /^\.\.?(\/|$)/.test(repository);

const isRepository = (value: string): boolean =>
  isChartDirectory(value) ? !/\p{Cc}/u.test(value) : /^(oci|https?):\/\/[^\s@?#]+$/.test(value);

const release = v.section({
  repository: v
    .text("Use oci://HOST/PATH, https://HOST/PATH or ./DIRECTORY, with no password in it.", isRepository)
    .transform((value) => value.replace(/\/+$/, ""))
    .describe("An OCI or HTTP repository, or a directory of charts such as `./charts`."),
  chart: v
    .text("Use the chart's name, with no repository in it.", /^\w[\w.-]*$/)
    .optional()
    .describe("The chart's name in the repository. By default, the release's."),
  version: v
    .text("Use an exact version, such as 1.21.3.", /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/)
    .optional()
    .describe("The chart's version. Required, except for a directory."),
  namespace: v.dnsLabel(63).optional().describe("By default, the release's name. It is created if need be."),
  values: v.freeMap.default({}).describe("The chart's values. The state stores all of them encrypted."),
  username: v.text("Use the repository's user name.").optional().describe("For a private repository."),
  password: v.text("Use a password or token.", /./s).optional().describe("Its password. Set it with `--secret`."),
  dependsOn: v.list(v.text("Use another release's name.")).default([]).describe("Releases to install before this one."),
});

export const helm = v.map(
  v.matching(/^[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?$/, "Use at most 53 lowercase letters, digits and inner hyphens."),
  release,
);

export type HelmReleases = Spec["addons"]["helm"];

function listDependencies(releases: HelmReleases, name: string): Set<string> {
  const names = new Set(releases[name]?.dependsOn);
  for (const dependency of names) for (const indirect of releases[dependency]?.dependsOn ?? []) names.add(indirect);
  return names;
}

export function* validateHelmReleases({ addons }: Partial<Spec>): Iterable<ValidationError> {
  const releases = addons?.helm ?? {};
  for (const [name, { repository, version, dependsOn }] of Object.entries(releases)) {
    const key = `addons.helm.${name}`;
    if (!version && !isChartDirectory(repository))
      yield { key: `${key}.version`, value: version, hint: "Set it, so that only an edit upgrades the release." };
    for (const value of dependsOn.filter((other) => !Object.hasOwn(releases, other)))
      yield { key: `${key}.dependsOn`, value, hint: "addons.helm has no such release. Add it, or remove this." };
    if (listDependencies(releases, name).has(name))
      yield { key: `${key}.dependsOn`, value: dependsOn, hint: `That forms a cycle with ${name}. Remove one entry.` };
  }
}
