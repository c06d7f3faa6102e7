/** Admission policies for creating a Push and for updating its status. */
import { AUTHOR_POLICY, PUSH_API_GROUP } from "../../contracts/kubepush.ts";
import { SYSTEM_NAMESPACE } from "../../contracts/kubernetes.ts";
import type { Manifest } from "../../manifests/builders.ts";
import { buildAdmissionPolicy } from "../../manifests/extensions.ts";
import { MAX_SECRETS } from "./crd.ts";

function buildPushPolicy(
  name: string,
  operation: string,
  resource: string,
  validations: readonly object[],
): Manifest[] {
  const rule = { apiGroups: [PUSH_API_GROUP], apiVersions: ["*"], operations: [operation], resources: [resource] };
  return buildAdmissionPolicy(
    name,
    rule,
    validations.map((validation) => ({ reason: "Forbidden", ...validation })),
  );
}

const buildAuthorizerCheck = (verb: string, resource: string, name: string): string =>
  `authorizer.group('').${resource}.namespace(request.namespace).name(${name}).check('${verb}').allowed()`;

export function buildAuthorPolicy(): Manifest[] {
  const exec = {
    expression: buildAuthorizerCheck("create", "resource('pods').subresource('exec')", "object.spec.pod"),
    messageExpression: "'You may not exec into pod ' + object.spec.pod + ', so you may not push it.'",
  };
  // An expression's cost limit allows two authorizer checks, so a loop would fail at the third Secret.
  const secrets = Array.from({ length: MAX_SECRETS }, (_, index) => {
    const name = `object.spec.pushSecrets[${index}].name`;
    const absent = `!has(object.spec.pushSecrets) || size(object.spec.pushSecrets) <= ${index}`;
    return {
      expression: `${absent} || ${buildAuthorizerCheck("get", "resource('secrets')", name)}`,
      messageExpression: `'You may not read Secret ' + ${name} + ', so you may not push with it.'`,
    };
  });
  return buildPushPolicy(AUTHOR_POLICY, "CREATE", "pushes", [exec, ...secrets]);
}

/** The status selects the container and the recipient of the credentials, so a node may update only its own Pushes. */
export function buildStatusPolicy(dispatcher: string, agent: string): Manifest[] {
  const buildAccountCheck = (account: string): string =>
    `request.userInfo.username == 'system:serviceaccount:${SYSTEM_NAMESPACE}:${account}'`;
  const sameNodeCheck = "oldObject.status.node in request.userInfo.extra['authentication.kubernetes.io/node-name']";
  const unchangedChecks = ["node", "container", "containerID"].map(
    (key) => `object.status.${key} == oldObject.status.${key}`,
  );
  return buildPushPolicy(`status.pushes.${PUSH_API_GROUP}`, "UPDATE", "pushes/status", [
    {
      expression: `${buildAccountCheck(dispatcher)} || (${[buildAccountCheck(agent), sameNodeCheck, ...unchangedChecks].join(" && ")})`,
      message: "Only kubepush, and its agent on the pod's node, may write a Push's status.",
    },
  ]);
}
