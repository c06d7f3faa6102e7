import { describe, expect, test } from "vitest";
import { OPTIONAL_GATEWAY_CRDS } from "../../components/addons/traffic/ingress.ts";
import { create } from "../../components/provider/handlers/crds.ts";
import { startHttpServer } from "./support/machine.ts";

const KINDS = ["httproutes", "tcproutes", "udproutes"];
const CRDS = KINDS.map((kind) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind}.gateway.networking.k8s.io` },
}));
const getKind = (path) => path.split("/").at(-1).split(".")[0];

/** Installs the CRDs in a cluster that has only that of `existingKind`, from the field manager `manager`. */
async function installCrdsOver(existingKind, manager) {
  const existing = { metadata: { name: existingKind, managedFields: [{ manager, fieldsV1: { "f:spec": {} } }] } };
  const { url, requests } = await startHttpServer(({ method, path }) =>
    method === "GET" && getKind(path) !== existingKind ? [404, {}] : existing,
  );
  const props = { clusterId: existingKind + manager, access: { server: url }, fingerprint: "" };
  const { outs } = await create(props, { objects: CRDS, optionalNames: OPTIONAL_GATEWAY_CRDS });
  const applied = requests.filter(({ method }) => method === "PATCH").map(({ path }) => getKind(path));
  return { applied: applied.toSorted(), recorded: outs.definitions.map(getKind) };
}

describe("a Gateway API release with new kinds", () => {
  test("upgrades the stack's own CRDs, and adds the new ones", async () => {
    expect(await installCrdsOver("httproutes", "openstack-k8s")).toEqual({ applied: KINDS, recorded: KINDS });
  });

  test("does not modify an older set of another manager, and does not expect the new kinds", async () => {
    expect(await installCrdsOver("httproutes", "helm")).toEqual({ applied: [], recorded: ["httproutes"] });
  });

  test("fails if such a set lacks a kind that Traefik watches", async () => {
    await expect(installCrdsOver("tcproutes", "helm")).rejects.toThrow("lacks httproutes.gateway.networking.k8s.io. ");
  });
});
