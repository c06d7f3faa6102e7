import { PUSH_API_GROUP, PUSH_API_VERSION, PUSH_PHASES } from "../../contracts/kubepush.ts";
import { buildCrd, buildObjectSchema, buildStringSchema, type Schema } from "../../manifests/extensions.ts";
import { IMAGE_PATTERN } from "../../util/image-reference.ts";

export const MAX_SECRETS = 8;

const buildNameSchema = (description: string): Schema =>
  buildStringSchema(description, { maxLength: 253, pattern: "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$" });

const SPEC_SCHEMA = {
  type: "object",
  required: ["pod", "image"],
  // The author's permissions are checked only at creation.
  "x-kubernetes-validations": [{ rule: "self == oldSelf", message: "A Push cannot be changed. Create a new one." }],
  properties: {
    pod: buildNameSchema("A running pod in this namespace."),
    container: buildNameSchema("Needed if the pod has several containers and no default one."),
    image: buildStringSchema("The name and tag to push to, such as registry.example/team/app:1.", {
      maxLength: 400,
      pattern: IMAGE_PATTERN,
    }),
    pushSecrets: {
      type: "array",
      description: "Secrets in this namespace with the registry's login, of the same kind as imagePullSecrets.",
      maxItems: MAX_SECRETS,
      items: { type: "object", required: ["name"], properties: { name: buildNameSchema("The Secret's name.") } },
    },
    pause: { type: "boolean", default: true, description: "Pauses the container while its changes are copied." },
    plainHTTP: { type: "boolean", default: false, description: "Sends the image and the login with no encryption." },
  },
};

const STATUS_SCHEMA = {
  type: "object",
  properties: {
    phase: buildStringSchema("Succeeded and Failed are final.", { enum: [...PUSH_PHASES] }),
    message: buildStringSchema("What is going on, or why it failed."),
    digest: buildStringSchema("The pushed image's digest."),
    node: buildStringSchema("The pod's node."),
    container: buildStringSchema("The container's name."),
    containerID: buildStringSchema("The one run of the container that is committed."),
    agentKey: buildStringSchema("A public key that the node's agent made for this Push."),
    sealedLogin: buildStringSchema("The registry's login, encrypted for agentKey."),
    completionTime: buildStringSchema("When it succeeded or failed.", { format: "date-time" }),
  },
};

export const PUSH_CRD = buildCrd({
  group: PUSH_API_GROUP,
  version: PUSH_API_VERSION,
  scope: "Namespaced",
  names: { kind: "Push", plural: "pushes", singular: "push" },
  selectableFields: [".status.node", ".status.phase"],
  columns: [
    ["Pod", ".spec.pod"],
    ["Image", ".spec.image"],
    ["Phase", ".status.phase"],
    ["Message", ".status.message"],
    ["Node", ".status.node", { priority: 1 }],
    ["Digest", ".status.digest", { priority: 1 }],
  ],
  schema: buildObjectSchema(
    { spec: SPEC_SCHEMA, status: STATUS_SCHEMA },
    { description: "Commits a running container and pushes it to a registry, once.", required: ["spec"] },
  ),
});
