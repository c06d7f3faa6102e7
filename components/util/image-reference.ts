const HOST_LABEL_PATTERN = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
const PATH_SEGMENT_PATTERN = "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*";
/** An image's name with an optional tag. It means the same to JavaScript and to the API server. */
export const IMAGE_PATTERN = `^(${HOST_LABEL_PATTERN}(\\.${HOST_LABEL_PATTERN})*(:[0-9]{1,5})?/)?${PATH_SEGMENT_PATTERN}(/${PATH_SEGMENT_PATTERN})*(:\\w[\\w.-]{0,127})?$`;

const DOCKER_HUB_REGISTRY = "docker.io";
const DOCKER_HUB_API_HOST = "registry-1.docker.io";

export interface ImageReference {
  readonly registry: string;
  readonly repository: string;
  readonly tag: string;
}

export function normalizeRegistry(host: string): string {
  const name = host.toLowerCase();
  return name === "index.docker.io" || name === DOCKER_HUB_API_HOST ? DOCKER_HUB_REGISTRY : name;
}

export const getRegistryApiHost = ({ registry }: ImageReference): string =>
  registry === DOCKER_HUB_REGISTRY ? DOCKER_HUB_API_HOST : registry;

/** Reads a name as container runtimes do: with no host it is on Docker Hub. A digest is dropped. */
export function parseReference(image: string): ImageReference {
  const [, name = "", tag = "latest"] = /^(.*?)(?::([^:/@]+))?(?:@.*)?$/.exec(image) ?? [];
  const [first = "", ...rest] = name.split("/");
  const hasHost = rest.length > 0 && /[.:A-Z]|^localhost$/.test(first);
  const registry = hasHost ? normalizeRegistry(first) : DOCKER_HUB_REGISTRY;
  const path = hasHost ? rest.join("/") : name;
  return {
    registry,
    repository: registry === DOCKER_HUB_REGISTRY && !path.includes("/") ? `library/${path}` : path,
    tag,
  };
}
