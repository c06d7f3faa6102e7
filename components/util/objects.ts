/** Paths into nested maps and lists. */

export type PropertyPath = readonly PropertyKey[];

export const formatPropertyPath = (path: PropertyPath): string =>
  path.map((part, index) => (typeof part === "number" ? `[${part}]` : `${index ? "." : ""}${String(part)}`)).join("");

export const getValueAt = (root: unknown, path: PropertyPath): unknown =>
  path.reduce((value, part) => (value as Record<PropertyKey, unknown> | undefined)?.[part], root);

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));

/** A copy with `change` applied to every value, from the outside in. */
export function mapValues(
  root: unknown,
  change: (value: unknown, path: PropertyPath) => unknown,
  path: PropertyPath = [],
): unknown {
  const value = change(root, path);
  if (Array.isArray(value)) return value.map((item, index) => mapValues(item, change, [...path, index]));
  if (!isMap(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key, mapValues(inner, change, [...path, key])]),
  );
}
