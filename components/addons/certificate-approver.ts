import { HOST_PORTS } from "../contracts/host-ports.ts";
import { CONTROL_PLANE_TAINT } from "../contracts/kubernetes.ts";
import {
  buildClusterRbac,
  buildDeployment,
  buildNamespacedRbac,
  buildPolicyRule,
  type Manifest,
} from "../manifests/builders.ts";
import type { Spec } from "../spec/schema.ts";
import { buildController } from "./controller.ts";

const CERTIFICATES_GROUP = "certificates.k8s.io";

/** Approves kubelets' serving certificates, for the name and address that the stack recorded. */
export function buildCertificateApproverManifests(spec: Spec): Manifest[] {
  const name = "certificate-approver";
  const { code, workload } = buildController(spec, {
    name,
    addon: name,
    healthPort: HOST_PORTS.certificateApproverHealth,
    // It must work before, and without, a pod network.
    pod: {
      hostNetwork: true,
      priorityClassName: "system-cluster-critical",
      nodeSelector: { [CONTROL_PLANE_TAINT.key]: "" },
      tolerations: [CONTROL_PLANE_TAINT.key, "node.kubernetes.io/not-ready"].map((key) => ({
        key,
        operator: "Exists",
        effect: "NoSchedule",
      })),
    },
    container: { ports: [{ containerPort: HOST_PORTS.certificateApproverHealth }] },
  });
  const rules = [
    buildPolicyRule(CERTIFICATES_GROUP, ["certificatesigningrequests"], "list", "watch"),
    buildPolicyRule(CERTIFICATES_GROUP, ["certificatesigningrequests/approval"], "update"),
    {
      ...buildPolicyRule(CERTIFICATES_GROUP, ["signers"], "approve"),
      resourceNames: ["kubernetes.io/kubelet-serving"],
    },
  ];
  return [
    ...buildClusterRbac(name, rules),
    ...buildNamespacedRbac(name, [buildPolicyRule("", ["configmaps"], "list", "watch")]),
    code,
    buildDeployment(workload, 1),
  ];
}
