/** The CRDs of the pool. Neither uses a finalizer, so no deletion blocks on a controller that was removed. */
import { TRAFFIC_API_GROUP } from "../../contracts/traffic.ts";
import { buildCrd, buildObjectSchema, buildStringSchema, type Schema } from "../../manifests/extensions.ts";

const buildValidationRule = (expression: string, message: string): Schema => ({
  "x-kubernetes-validations": [{ rule: expression, message }],
});

const buildQuantitySchema = (description: string, defaultValue: string, minimum: string): Schema => ({
  description,
  default: defaultValue,
  "x-kubernetes-int-or-string": true,
  maxLength: 20,
  ...buildValidationRule(
    `isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('${minimum}'))`,
    `Use a quantity of at least ${minimum}, such as ${defaultValue}.`,
  ),
});

const CONDITIONS_SCHEMA: Schema = {
  type: "array",
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": ["type"],
  items: buildObjectSchema(
    {
      type: buildStringSchema("What the condition is about."),
      status: buildStringSchema("Whether it holds.", { enum: ["True", "False", "Unknown"] }),
      reason: buildStringSchema("Why, as one word."),
      message: buildStringSchema("Why, as a sentence."),
      observedGeneration: { type: "integer" },
      lastTransitionTime: buildStringSchema("When the status last changed.", { format: "date-time" }),
    },
    { required: ["type", "status", "reason"] },
  ),
};

const CLAIM_SPEC_SCHEMA = buildObjectSchema(
  {
    cpu: buildQuantitySchema("The CPU that each pod requests.", "100m", "10m"),
    memory: buildQuantitySchema("The memory that each pod requests, and its limit.", "128Mi", "64Mi"),
    replicas: { type: "integer", description: "Pods, spread over nodes.", default: 2, minimum: 1, maximum: 10 },
    address: buildStringSchema("A floating IP of the pool to wait for. By default, any.", { format: "ipv4" }),
    sourceRanges: {
      type: "array",
      description: "Who may connect. By default, everyone.",
      maxItems: 64,
      items: buildStringSchema("An IPv4 range.", {
        maxLength: 18,
        ...buildValidationRule(
          "isCIDR(self) && cidr(self).ip().family() == 4 && cidr(self) == cidr(self).masked()",
          "Use an IPv4 CIDR from its first address, such as 198.51.100.0/24.",
        ),
      }),
    },
  },
  { default: {} },
);

const CLAIM_STATUS_SCHEMA = buildObjectSchema({
  phase: buildStringSchema("Bound while it serves.", { enum: ["Pending", "Bound"] }),
  address: buildStringSchema("Its floating IP."),
  ingressClassName: buildStringSchema("The class that the Ingress objects of this namespace name to be served by it."),
  loadBalancer: buildStringSchema("The LoadBalancer that it has."),
  readyReplicas: { type: "integer" },
  conditions: CONDITIONS_SCHEMA,
});

const CLAIM_SCHEMA = buildObjectSchema(
  {
    metadata: buildObjectSchema({ name: { type: "string", maxLength: 63 } }),
    spec: CLAIM_SPEC_SCHEMA,
    status: CLAIM_STATUS_SCHEMA,
  },
  { description: "Asks for an ingress controller with an address and an ingress class of its own." },
);

const LOAD_BALANCER_SPEC_SCHEMA = buildObjectSchema(
  {
    address: buildStringSchema("The floating IP."),
    fixedAddress: buildStringSchema("The virtual address on the nodes' network."),
    service: buildObjectSchema(
      {
        namespace: buildStringSchema("Its namespace."),
        name: buildStringSchema("Its name."),
        uid: buildStringSchema("Its id."),
      },
      { description: "The Service that it leads to.", required: ["namespace", "name", "uid"] },
    ),
    claim: buildStringSchema("The claim that the Service was made for, as NAMESPACE/NAME."),
  },
  {
    required: ["address", "fixedAddress", "service"],
    ...buildValidationRule("self == oldSelf", "A LoadBalancer cannot change."),
  },
);

const LOAD_BALANCER_SCHEMA = buildObjectSchema(
  { spec: LOAD_BALANCER_SPEC_SCHEMA, status: buildObjectSchema({ conditions: CONDITIONS_SCHEMA }) },
  { description: "An address of the pool that is in use. The controller makes and deletes these.", required: ["spec"] },
);

export const LOAD_BALANCER_CRDS = [
  buildCrd({
    group: TRAFFIC_API_GROUP,
    version: "v1",
    scope: "Namespaced",
    names: { kind: "LoadBalancerClaim", plural: "loadbalancerclaims", shortNames: ["lbc"] },
    schema: CLAIM_SCHEMA,
    columns: [
      ["Phase", ".status.phase"],
      ["Reason", '.status.conditions[?(@.type=="Bound")].reason'],
      ["Address", ".status.address"],
      ["Class", ".status.ingressClassName"],
      ["Ready", ".status.readyReplicas", { type: "integer" }],
    ],
  }),
  buildCrd({
    group: TRAFFIC_API_GROUP,
    version: "v1",
    scope: "Cluster",
    names: { kind: "LoadBalancer", plural: "loadbalancers", shortNames: ["lb"] },
    schema: LOAD_BALANCER_SCHEMA,
    columns: [
      ["Address", ".spec.address"],
      ["Namespace", ".spec.service.namespace"],
      ["Service", ".spec.service.name"],
      ["Claim", ".spec.claim"],
      ["Assigned", '.status.conditions[?(@.type=="Assigned")].status'],
    ],
  }),
];
