/** Kubernetes' labels, taints and tolerations. */
import * as v from "./values.ts";

const LABEL_NAME = "[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?";
const LABEL_KEY = new RegExp(`^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?${LABEL_NAME}$`);
const LABEL_KEY_HINT = "Use a Kubernetes label key, such as tier or example.com/tier.";
const RESERVED_LABEL_KEY =
  /^(openstack-k8s\.io\/.*|kubernetes\.io\/(hostname|os|arch)|node-role\.kubernetes\.io\/control-plane)$/;

const labelValue = v.text(
  "Use at most 63 letters, digits and inner -, _ or . characters.",
  new RegExp(`^(${LABEL_NAME})?$`),
);
const labelKey = v.matching(LABEL_KEY, LABEL_KEY_HINT);
const effect = v.choice("NoSchedule", "PreferNoSchedule", "NoExecute");

export const labels = v
  .map(
    labelKey.refine((key) => !RESERVED_LABEL_KEY.test(key), "The cluster sets this key itself. Use another."),
    labelValue.default(""),
  )
  .default({})
  .describe("Node labels. Edits reach running nodes.");

export const labelSelector = v.map(labelKey, labelValue.default(""));

export const taint = v.section({
  key: v.text(LABEL_KEY_HINT, LABEL_KEY).describe("The taint's key."),
  value: labelValue.optional().describe("The taint's value."),
  effect: effect.describe("What it does to pods."),
});

export const toleration = v
  .section({
    key: v.text(LABEL_KEY_HINT, LABEL_KEY).optional().describe("The taint's key. With none, every taint."),
    operator: v.choice("Equal", "Exists").optional().describe("By default, `Equal`."),
    value: labelValue.optional().describe("The taint's value, for `Equal`."),
    effect: effect.optional().describe("The taint's effect. With none, any."),
  })
  .refine(
    ({ key, operator, value }) => (operator === "Exists" ? !value : key !== undefined),
    "Give a key and its value, or the operator Exists and no value.",
  );
