/** Checks a stack file with no cloud, and prints its settings or a sample node's user-data. */
import { buildMimeArchive } from "../../components/cloud-init/archive.ts";
import { buildParts } from "../../components/cloud-init/parts.ts";
import { buildSampleNode } from "../../components/cloud-init/sample.ts";
import { getNodeSpec, listPoolNodeSpecs } from "../../components/spec/node-specs.ts";
import { CONTROL_PLANE } from "../../components/spec/nodes.ts";
import { listSupportWarnings } from "../../components/spec/support.ts";
import { formatPropertyPath, mapValues } from "../../components/util/objects.ts";
import { maskSecrets, SECRET_MASK } from "../plaintext-secrets.ts";
import { checkStackFile } from "../stack-file.ts";

function renderResult(path: string, pool: string | undefined): string {
  const { spec: unmaskedSpec, secrets, warnings } = checkStackFile(path);
  const spec = maskSecrets(unmaskedSpec);
  const supportWarnings = secrets.has("kubernetesVersion") ? [] : listSupportWarnings(spec.kubernetesVersion);
  for (const warning of [...warnings, ...supportWarnings]) console.error(`Warning: ${warning}`);
  if (secrets.size > 0) console.error(`Not checked, since only Pulumi can read them: ${[...secrets].join(", ")}`);

  if (pool === undefined) {
    const maskedSpec = mapValues(spec, (value, key) => (secrets.has(formatPropertyPath(key)) ? SECRET_MASK : value));
    return `${JSON.stringify(maskedSpec, null, 2)}\n`;
  }
  const pools = [CONTROL_PLANE, ...Object.keys(spec.minionPools)];
  if (!pools.includes(pool)) throw new Error(`--user-data is "${pool}". Use one of ${pools.join(", ")}.`);
  return buildMimeArchive(
    buildParts(buildSampleNode(spec, listPoolNodeSpecs(spec, pool)[0] ?? getNodeSpec(spec, pool, 0))),
  );
}

export function runCheck(path: string, { userData }: { userData?: string }): void {
  process.stdout.write(renderResult(path, userData));
}
