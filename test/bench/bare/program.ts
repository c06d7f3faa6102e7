/** Declares the resources that support/bare.ts exported, and does nothing else. */
import { readFileSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";

const reviveSecret = (_, value) => (value?.plaintext ? pulumi.secret(JSON.parse(value.plaintext)) : value);
const resourcesByUrn = new Map();

for (const resource of JSON.parse(readFileSync(process.env.RESOURCES, "utf8"), reviveSecret)) {
  const { urn, type, inputs, provider, dependencies, ignoreChanges } = resource;
  const name = urn.split("::").at(-1);
  const [, plugin] = type.split("pulumi:providers:");
  const { __internal, version, ...props } = inputs;
  const opts = {
    provider: resourcesByUrn.get(provider?.replace(/::[^:]*$/, "")),
    dependsOn: dependencies.map((other) => resourcesByUrn.get(other)),
    ignoreChanges,
    version,
  };
  const Resource = plugin ? pulumi.ProviderResource : pulumi.CustomResource;
  resourcesByUrn.set(urn, new Resource(plugin ?? type, name, props, opts));
}
