/** Lists every image, file, distribution package and Pulumi plugin that a stack needs, to populate mirrors. */
import { createRequire } from "node:module";
import { ARCHITECTURES, OPENSTACK_PLUGIN_VERSION } from "../../components/spec/upstream.ts";
import { listDownloadFiles, listImagesToMirror, listPackages } from "../download-list.ts";
import { type OutputOptions, printResult } from "../output.ts";
import { checkStackFile } from "../stack-file.ts";

const DOWNLOAD_KINDS = ["image", "file", "package", "plugin"] as const;

/** A placeholder for one of these keys would give a wrong list. */
const DOWNLOAD_SETTING_PATTERN =
  /^(kubernetesVersion|software\b.*|addons(\.\w+)?|addons\..*([iI]mage|enabled|gatewayApi).*)$/;

function selectChoices<T extends string>(
  flag: string,
  choices: readonly T[],
  flagValue: string | undefined,
): readonly T[] {
  const matches = choices.filter((choice) => flagValue === undefined || choice === flagValue);
  if (matches.length === 0) throw new Error(`--${flag} is "${flagValue}". Use one of ${choices.join(", ")}.`);
  return matches;
}

function listPlugins(): string[] {
  const getSdkVersion = (name: string): string =>
    createRequire(import.meta.url)(`@pulumi/${name}/package.json`).version.replace(/^v/, "");
  // Before each run the engine installs the plugin of every SDK in node_modules, used or not.
  const sdkPlugins = ["kubernetes", "random", "openstack"].map((name) => `${name} ${getSdkVersion(name)}`);
  return [...new Set([...sdkPlugins, `openstack ${OPENSTACK_PLUGIN_VERSION}`])];
}

interface DownloadsOptions extends OutputOptions {
  readonly only?: string;
  readonly arch?: string;
}

export async function runDownloads(path: string, options: DownloadsOptions): Promise<void> {
  const [kinds, architectures] = [
    selectChoices("only", DOWNLOAD_KINDS, options.only),
    selectChoices("arch", ARCHITECTURES, options.arch),
  ];

  const { spec, settings, secrets } = checkStackFile(path);
  const encryptedKeys = [...secrets].filter((key) => DOWNLOAD_SETTING_PATTERN.test(key));
  if (encryptedKeys.length > 0) {
    throw new Error(
      `The list depends on ${encryptedKeys.join(", ")}, which only Pulumi can read. Use a copy with no secure there.`,
    );
  }
  const skippedKeys = [...secrets].filter((key) => /cloudInit|^(controlPlane|minionPools(\.[\w-]+)?)$/.test(key));
  if (skippedKeys.length > 0)
    console.error(`Not searched for packages, since only Pulumi can read them: ${skippedKeys.join(", ")}`);

  const downloads = [
    ...listDownloadFiles(spec, architectures).map(({ url, sha256 }) => ({ kind: "file", name: url, sha256 })),
    ...listPackages(spec).map((name) => ({ kind: "package", name })),
    ...listPlugins().map((name) => ({ kind: "plugin", name })),
    ...listImagesToMirror(spec, settings).map((name) => ({ kind: "image", name })),
  ].filter(({ kind }) => kinds.some((selected) => selected === kind));
  printResult(downloads, options, () =>
    downloads.map((download) =>
      Object.values(download)
        .slice(options.only ? 1 : 0)
        .filter(Boolean)
        .join(" "),
    ),
  );
}
