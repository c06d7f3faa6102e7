import { existsSync } from "node:fs";
import { extname, resolve } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { createPlainError } from "../pulumi/errors.ts";
import { MisparsedValue, SettingsError } from "../spec/errors.ts";
import { findNamespaceErrors, findTopLevelErrors } from "../spec/misplaced-keys.ts";
import { PROJECT, type Settings } from "../spec/schema.ts";
import { decodeConfigValue, readProjectFile, readStackYaml, type StackYaml } from "../spec/stack-yaml.ts";
import { getValueAt, mapValues } from "../util/objects.ts";
import { IgnoredDocumentError } from "../util/yaml-file.ts";

/** The program runs in the directory of `main`, which may be below the project's. */
function findStackFile(): string {
  const rootDirectory = pulumi.runtime.getRootDirectory();
  const directory = rootDirectory && existsSync(rootDirectory) ? rootDirectory : ".";
  const project = readProjectFile(directory);
  const name = `Pulumi.${pulumi.getStack()}${project ? extname(project.path) : ".yaml"}`;
  return resolve(directory, project?.stackConfigDir ?? ".", name);
}

/** Pulumi has parsed the file already, and the settings may come from elsewhere, so most failures are ignored. */
function tryReadStackFile(): StackYaml | undefined {
  try {
    return readStackYaml(findStackFile(), pulumi.getProject());
  } catch (error) {
    if (error instanceof IgnoredDocumentError) throw createPlainError(error.message);
    return undefined;
  }
}

/**
 * The stack's `openstack-k8s:` keys, unknown ones included. `Cluster` validates them. Throws for a key that is outside
 * `config:` or has a misspelt namespace.
 */
export function stackSettings(): Settings {
  const config = Object.entries(pulumi.runtime.allConfig()).map(
    ([key, text]) => [key, decodeConfigValue(text)] as const,
  );
  const [file, project] = [tryReadStackFile(), pulumi.getProject()];
  const errors = [
    ...(file ? findTopLevelErrors(file, project) : []),
    ...findNamespaceErrors(Object.fromEntries(config), project),
  ];
  if (errors.length > 0) throw createPlainError(new SettingsError(errors).message);

  const prefix = `${PROJECT}:`;
  const projectConfig = config.filter(([key]) => key.startsWith(prefix));
  const rawSettings = Object.fromEntries(projectConfig.map(([key, value]) => [key.slice(prefix.length), value]));
  return mapValues(rawSettings, (value, path) => {
    // Only the file shows that a 7 was typed as 007.
    const source = getValueAt(file?.settings, path);
    return source instanceof MisparsedValue && (source.number === undefined || source.number === Number(value))
      ? source
      : value;
  }) as Settings;
}
