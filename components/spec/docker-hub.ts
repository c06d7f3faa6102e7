/**
 * Docker Hub allows an address 100 anonymous pulls in 6 hours, and nodes share their router's. So the default images
 * come from Docker's copies on Amazon ECR Public, unless the settings have a mirror or credentials for Docker Hub.
 */
import { getValueAt, mapValues } from "../util/objects.ts";
import type { Spec } from "./schema.ts";

const DOCKER_HUB = "docker.io/library/";
const ECR_PUBLIC = "public.ecr.aws/docker/library/";

export const getEcrPublicImage = (image: string): string => image.replace(DOCKER_HUB, ECR_PUBLIC);

/** `settings` are those that `spec` was parsed from. An image that they set is unchanged. */
export function useDockerHubDefaults(spec: Spec, settings: unknown): Spec {
  const addons = mapValues(spec.addons, (value, path) =>
    typeof value === "string" && getValueAt(settings, ["addons", ...path]) === undefined
      ? value.replace(ECR_PUBLIC, DOCKER_HUB)
      : value,
  );
  return { ...spec, addons: addons as Spec["addons"] };
}

export function resolveDefaultImages(spec: Spec, settings: unknown): Spec {
  const { registries } = spec.mirrors;
  const hasDockerHubAccess = registries["docker.io"] ?? registries.default ?? spec.registryCredentials["docker.io"];
  return hasDockerHubAccess ? useDockerHubDefaults(spec, settings) : spec;
}
