/** Settings as a program passes them: any value may be an Output of another resource. */
import * as pulumi from "@pulumi/pulumi";
import { checkUserDataSize } from "../cloud-init/sample.ts";
import { UNKNOWN } from "../contracts/unknown.ts";
import { awaitOutput } from "../pulumi/outputs.ts";
import { SettingsError } from "../spec/errors.ts";
import { parseSpec } from "../spec/parse.ts";
import type { Settings, Spec } from "../spec/schema.ts";
import { listSupportWarnings } from "../spec/support.ts";
import { formatPropertyPath, isMap, mapValues } from "../util/objects.ts";

type DeepInput<T> = unknown extends T
  ? unknown
  : T extends string | number | boolean | undefined
    ? T
    : { readonly [K in keyof T]: pulumi.Input<DeepInput<T[K]>> };

export type ClusterArgs = DeepInput<Settings>;
export type PoolArgs = DeepInput<NonNullable<Settings["minionPools"]>[string]>;

/** Awaits every Output and promise. An Output that is unknown in a preview becomes `UNKNOWN`. */
async function resolveInputs(value: unknown): Promise<unknown> {
  if (pulumi.Output.isInstance(value)) {
    const wrapper = await awaitOutput(value.apply((known) => ({ known })));
    return wrapper ? wrapper.known : UNKNOWN;
  }
  if (value instanceof Promise) return resolveInputs(await value);
  if (Array.isArray(value)) return Promise.all(value.map(resolveInputs));
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(async ([key, inner]) => [key, await resolveInputs(inner)]);
  return Object.fromEntries(await Promise.all(entries));
}

/** The resources that the settings come from, for `dependsOn`. They must be deleted after the cluster. */
export function getSourceResources(args: object): pulumi.Output<pulumi.Resource[]> {
  const outputs: pulumi.Output<unknown>[] = [];
  mapValues(args, (value) => (pulumi.Output.isInstance(value) ? void outputs.push(value) : value));
  return pulumi.all(outputs).apply(() => []);
}

/** Omits an unknown value that is not an id, name or password, if that setting is optional. */
function parseKnownSettings(settings: object, warn: (text: string) => void): Spec {
  try {
    return parseSpec(settings, pulumi.getStack());
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    const keys = error.validationErrors.filter(({ value }) => value === UNKNOWN).map(({ key }) => key);
    if (keys.length === 0) throw error;
    // A list is omitted entirely, and a certificate together with its private key.
    const omittedKeys = new Set(
      keys.map((key) => key.replace(/\[\d+\]$/, "").replace(/^(\w+\..+)\.(certificate|privateKey)$/, "$1")),
    );
    warn(`This preview leaves out what is known only during \`up\`: ${[...omittedKeys].join(", ")}.`);
    return parseSpec(
      mapValues(settings, (value, path) => (omittedKeys.has(formatPropertyPath(path)) ? undefined : value)) as object,
      pulumi.getStack(),
    );
  }
}

export async function resolveSpec(args: object, warn: (text: string) => void): Promise<Spec> {
  const spec = parseKnownSettings((await resolveInputs({ ...args })) as object, warn);
  checkUserDataSize(spec);
  for (const warning of listSupportWarnings(spec.kubernetesVersion)) warn(warning);
  return spec;
}
