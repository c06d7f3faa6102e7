/** Live stacks and clusters store these strings. A changed or removed line replaces a resource, or loses its data. */
import { expect, test } from "vitest";
import { PUSH_CRD } from "../../components/addons/kubepush/crd.ts";
import { LOAD_BALANCER_CRDS } from "../../components/addons/load-balancers/crds.ts";
import * as identifiers from "../../components/contracts/identifiers.ts";
import { computeNodeRevision } from "../../components/model/revision.ts";
import { create as createPki } from "../../components/provider/handlers/pki.ts";
import { listNodeSpecs } from "../../components/spec/node-specs.ts";
import { EVERY_FEATURE } from "./support/every-feature.ts";
import { runCommand } from "./support/machine.ts";
import { buildSpec } from "./support/settings.ts";

const formatKeys = (object) => Object.keys(object).sort().join(" ");

/** The URN's parent type, type and name, then a dynamic resource's inputs or the keys of a resource's metadata. */
function describeResource({ type, urn, inputs: { run: _, ...inputs } }) {
  const name = urn.split("::").slice(2).join(" ");
  if (type.includes(":dynamic/")) return `${name}: step=${inputs.step} format=${inputs.format} ${formatKeys(inputs)}`;
  return type.startsWith("openstack:") && inputs.metadata ? `${name}: ${formatKeys(inputs.metadata)}` : name;
}

test.for(Object.entries(EVERY_FEATURE))(
  "the %s stack keeps its URNs, inputs and metadata keys",
  async ([name, settings]) => {
    const args = ["test/quick/support/mock-stack-with.ts", JSON.stringify(settings), "--first-only"];
    const { status, stdout, stderr } = await runCommand(process.execPath, args);
    expect(status, stderr).toBe(0);
    const { first, apiPort } = JSON.parse(stdout.split("\n").at(-1));
    const lines = first.resources.map((resource) => describeResource(resource).replace(String(apiPort), "PORT"));
    await expect(`${lines.sort().join("\n")}\n`).toMatchFileSnapshot(`files/resources-${name}.txt`);
  },
);

test("revisions keep their names and hashes", async () => {
  const spec = { ...buildSpec(EVERY_FEATURE.octavia), trustedCas: ["a certificate"] };
  const lines = listNodeSpecs(spec).map(
    (node) => `${node.id}: ${computeNodeRevision(spec, node, "secret", ["generation:1"])}\n`,
  );
  await expect(lines.join("")).toMatchFileSnapshot("files/revisions.txt");
});

test("metadata keys, tags, labels and annotations keep their values", async () => {
  const values = Object.values(identifiers).flatMap((value) =>
    typeof value === "string" ? value : Object.values(value),
  );
  const computed = [identifiers.getResourceDescription("ID"), identifiers.getNodeRecordName("NODE")];
  await expect(`${[...values, ...computed].sort().join("\n")}\n`).toMatchFileSnapshot("files/identifiers.txt");
});

test("custom resources keep their names and stored versions", () => {
  const crds = [PUSH_CRD, ...LOAD_BALANCER_CRDS];
  expect(crds.map(({ metadata, spec }) => `${metadata.name} ${spec.versions.map(({ name }) => name)}`)).toEqual([
    "pushes.openstack-k8s.io v1alpha1",
    "loadbalancerclaims.openstack-k8s.io v1",
    "loadbalancers.openstack-k8s.io v1",
  ]);
});

test("the Pki resource keeps its outputs", async () => {
  const { outs } = await createPki({});
  expect([outs, outs.secrets, outs.secrets.ca, outs.secrets.serviceAccount].map(formatKeys)).toEqual([
    "caCertHash caCertificate secrets",
    "ca encryptionKey etcdCa frontProxyCa secret serviceAccount stack",
    "cert key",
    "privateKey publicKey",
  ]);
});

test("the serialized provider's entry keeps its exports", async () => {
  const script = 'console.log(Object.keys(await import("openstack-k8s/lifecycle")).join(" ")); process.exit()';
  expect((await runCommand(process.execPath, ["--input-type=module", "--eval", script])).stdout).toBe(
    "check create read remove update\n",
  );
});
