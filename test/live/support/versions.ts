import { readFileSync } from "node:fs";
import { parse } from "yaml";

export const CURRENT_VERSION = parse(readFileSync("Pulumi.dev.yaml", "utf8")).config["openstack-k8s:kubernetesVersion"];

/** The lab's extra `kubernetes-1.36` has it. */
export const PREVIOUS_VERSION = "1.36.8";
