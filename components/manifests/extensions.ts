/** Builders for CRDs and admission policies. */
import type { JSONSchemaProps } from "kubernetes-types/apiextensions/v1.js";
import type { Manifest } from "./builders.ts";

export type Schema = JSONSchemaProps & { readonly [extension: `x-kubernetes-${string}`]: unknown };

export const buildStringSchema = (description: string, rest: Schema = {}): Schema => ({
  type: "string",
  description,
  ...rest,
});

export const buildObjectSchema = (properties: Record<string, Schema>, rest: Schema = {}): Schema => ({
  type: "object",
  properties,
  ...rest,
});

/** A column with a `priority` shows only with `-o wide`. */
type PrinterColumn = readonly [name: string, jsonPath: string, options?: { type?: string; priority?: number }];

export interface CrdArgs {
  readonly group: string;
  readonly version: string;
  readonly scope: "Namespaced" | "Cluster";
  readonly names: { kind: string; plural: string; singular?: string; shortNames?: string[] };
  readonly schema: Schema;
  readonly columns: readonly PrinterColumn[];
  readonly selectableFields?: readonly string[];
}

/** With one version, a status subresource, and a last column for the age. */
export function buildCrd({ group, version, scope, names, schema, columns, selectableFields }: CrdArgs): Manifest {
  const allColumns: PrinterColumn[] = [...columns, ["Age", ".metadata.creationTimestamp", { type: "date" }]];
  const versionSpec = {
    name: version,
    served: true,
    storage: true,
    subresources: { status: {} },
    schema: { openAPIV3Schema: schema },
    additionalPrinterColumns: allColumns.map(([name, jsonPath, options]) => ({
      name,
      jsonPath,
      type: "string",
      ...options,
    })),
    ...(selectableFields && { selectableFields: selectableFields.map((jsonPath) => ({ jsonPath })) }),
  };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${names.plural}.${group}` },
    spec: { group, scope, names, versions: [versionSpec] },
  };
}

/** A policy for the requests that `rule` matches, and the binding that denies those which fail a validation. */
export function buildAdmissionPolicy(name: string, rule: object, validations: readonly object[]): Manifest[] {
  const common = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name } };
  const spec = { failurePolicy: "Fail", matchConstraints: { resourceRules: [rule] }, validations };
  return [
    { ...common, kind: "ValidatingAdmissionPolicy", spec },
    { ...common, kind: "ValidatingAdmissionPolicyBinding", spec: { policyName: name, validationActions: ["Deny"] } },
  ];
}
