import type { CertificateSigningRequest } from "kubernetes-types/certificates/v1.js";
import type { ConfigMap } from "kubernetes-types/core/v1.js";
import { ignoreStatus } from "../../components/clients/http/request.ts";
import { getObjectName } from "../../components/clients/kubernetes/client.ts";
import { getNodeRecordName, LABELS } from "../../components/contracts/identifiers.ts";
import { SYSTEM_NAMESPACE, SYSTEM_PATH } from "../../components/contracts/kubernetes.ts";
import { Controller } from "../runtime.ts";
import { getDenialReason, NODE_USER_PREFIX } from "./validation.ts";

const CSRS_PATH = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

const controller = new Controller();
const requests = controller.watch<CertificateSigningRequest>(CSRS_PATH, {
  fieldSelector: "spec.signerName=kubernetes.io/kubelet-serving",
});
const nodeRecords = controller.watch<ConfigMap>(`${SYSTEM_PATH}/configmaps`, { labelSelector: LABELS.server });

void controller.run(async () => {
  for (const request of requests.values().filter(({ status }) => !status?.conditions?.length)) {
    const node = request.spec.username?.slice(NODE_USER_PREFIX.length) ?? "";
    const address = nodeRecords.items.get(`${SYSTEM_NAMESPACE}/${getNodeRecordName(node)}`)?.data?.address;
    // The init node submits its CSR before the stack has written its node record.
    if (!address) continue;
    const message = getDenialReason(request.spec, address);
    const condition = {
      type: message ? "Denied" : "Approved",
      status: "True",
      reason: "NodeRecord",
      message: message ?? "It matches the stack's record.",
    };
    console.log(`${getObjectName(request)} of ${node}: ${condition.type}. ${condition.message}`);
    await controller.kube
      .call("PUT", `${CSRS_PATH}/${getObjectName(request)}/approval`, {
        ...request,
        status: { conditions: [condition] },
      })
      .catch(ignoreStatus(404, 409));
  }
});
