import { Document, Scalar, visit } from "yaml";

/** The characters that a YAML 1.1 parser rejects or reads as line breaks, unless they are escaped. */
export const YAML_UNSAFE_CHARACTER = /(?![\t\n\r])[\p{Cc}\p{Cs}\u2028\u2029\ufffe\uffff]/u;

/** YAML 1.1, as cloud-init and kubeadm read it: `no` and `0644` must be quoted. */
export function renderYaml(value: unknown): string {
  const document = new Document(value, { version: "1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      // Only double quotes allow escapes. PyYAML has a type for a bare =, and cannot construct it.
      if (typeof scalar.value === "string" && (scalar.value === "=" || YAML_UNSAFE_CHARACTER.test(scalar.value))) {
        scalar.type = Scalar.QUOTE_DOUBLE;
      }
    },
  });
  return document
    .toString({ lineWidth: 0 })
    .replace(
      new RegExp(YAML_UNSAFE_CHARACTER, "gu"),
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
}
