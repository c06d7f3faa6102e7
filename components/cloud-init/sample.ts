/** User-data for a placeholder node, to inspect and to measure before any server is created. */
import { createHash, hash } from "node:crypto";
import { computeAddressLayout } from "../spec/addresses.ts";
import { SettingsError, type ValidationError } from "../spec/errors.ts";
import { filterLocalVolumes, getPoolSettingsKey, listNodeSpecs, type NodeSpec } from "../spec/node-specs.ts";
import type { Spec } from "../spec/schema.ts";
import { buildMimeArchive, encodeUserData, MAX_USER_DATA_LENGTH } from "./archive.ts";
import { findPartConflicts } from "./conflicts.ts";
import type { NodeValues } from "./node.ts";
import { buildParts } from "./parts.ts";
import { formatUserPartName } from "./user-steps.ts";

/** Real names, tokens and addresses compress a little worse than the sample's. */
const SIZE_MARGIN = 256;

export function buildSampleNode(spec: Spec, nodeSpec: NodeSpec): NodeValues {
  const layout = computeAddressLayout(spec.network.nodeCidr);
  const generateBytes = (outputLength: number): Buffer => createHash("shake128", { outputLength }).digest();
  return {
    spec,
    nodeSpec,
    name: `${spec.name}-node-sample00`,
    address: (nodeSpec.isControlPlane && layout.controlPlanes[nodeSpec.index]) || layout.dynamic.start,
    apiAddress: layout.api,
    mtu: 1450,
    volumeIds: Object.fromEntries(
      Object.values(filterLocalVolumes(nodeSpec, true)).map(({ path }) => [path, hash("md5", path)]),
    ),
    bootKey: nodeSpec.isControlPlane && !spec.consoleLog ? generateBytes(180).toString("base64") : undefined,
    token: "sample.0000000000000000",
    caCertificate: `-----BEGIN CERTIFICATE-----\n${generateBytes(400).toString("base64")}\n-----END CERTIFICATE-----\n`,
    caCertHash: `sha256:${generateBytes(32).toString("hex")}`,
  };
}

function findSizeErrors(spec: Spec, nodeSpec: NodeSpec): ValidationError[] {
  const parts = buildParts(buildSampleNode(spec, nodeSpec));
  const size = encodeUserData(buildMimeArchive(parts)).length + SIZE_MARGIN;
  if (size <= MAX_USER_DATA_LENGTH) return [];
  const largest = parts
    .map(({ name, content }) => ({ name, size: encodeUserData(content).length }))
    .reduce((a, b) => (b.size > a.size ? b : a));
  const index = nodeSpec.cloudInit.findIndex((_, position) => formatUserPartName(position) === largest.name);
  const largestPartName = index < 0 ? largest.name : `${getPoolSettingsKey(nodeSpec)}.cloudInit[${index}]`;
  const hint =
    `Nova takes ${MAX_USER_DATA_LENGTH} base64 characters. The largest part is ${largestPartName}, with ${largest.size}. ` +
    "Shorten it, or let it download its content.";
  return [{ key: `${getPoolSettingsKey(nodeSpec)}'s user-data`, value: `${size} characters, compressed`, hint }];
}

/** Throws for user-data that is too large, or in which a part of the user's conflicts with the project's. */
export function checkUserDataSize(spec: Spec): void {
  const countVolumes = (nodeSpec: NodeSpec): number => Object.keys(nodeSpec.localVolumes).length;
  const pools = [...Map.groupBy(listNodeSpecs(spec), (nodeSpec) => nodeSpec.pool).values()];
  const largest = pools.map((nodeSpecs) => nodeSpecs.reduce((a, b) => (countVolumes(b) > countVolumes(a) ? b : a)));
  // Within a pool, the nodes' files differ only by their volumes.
  const distinct = new Map(
    pools.flat().map((nodeSpec) => [JSON.stringify([nodeSpec.pool, nodeSpec.localVolumes]), nodeSpec]),
  );
  const conflicts = [...distinct.values()].flatMap((nodeSpec) => findPartConflicts(buildSampleNode(spec, nodeSpec)));
  const errors = [
    ...new Map(conflicts.map((error) => [error.key + error.hint, error])).values(),
    ...largest.flatMap((nodeSpec) => findSizeErrors(spec, nodeSpec)),
  ];
  if (errors.length > 0) throw new SettingsError(errors);
}
