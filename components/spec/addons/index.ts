import { validateRestoreSettings } from "../backup.ts";
import type { CrossCheck } from "../cross-checks.ts";
import { getEcrPublicImage } from "../docker-hub.ts";
import { IMAGES } from "../upstream.ts";
import * as v from "../values.ts";
import { cloudChecks, cloudSettings } from "./cloud.ts";
import { gatewayChecks, gatewaySettings } from "./gateway.ts";
import { helm, validateHelmReleases } from "./helm.ts";
import { kubepushChecks, kubepushSettings } from "./kubepush.ts";
import { validatePodSettings } from "./placement.ts";
import { dns, kubeProxy, networkPolicy } from "./system.ts";
import { trafficChecks, trafficSettings } from "./traffic.ts";

export const addons = v.section({
  controllerImage: v.image
    .default(getEcrPublicImage(IMAGES.nodejs))
    .describe("The Node.js image that runs this project's controllers."),
  dns: dns.prefault(true).describe("CoreDNS."),
  kubeProxy: kubeProxy.prefault(true).describe("kube-proxy. Switch it off only for a CNI that replaces it."),
  networkPolicy: networkPolicy.prefault(true).describe("Enforces NetworkPolicy on the routed pod network."),
  ...trafficSettings,
  ...gatewaySettings,
  ...kubepushSettings,
  ...cloudSettings,
  helm: helm.default({}).describe("Helm releases, by name."),
});

export const ADDON_CHECKS: readonly CrossCheck[] = [
  validateRestoreSettings,
  ...trafficChecks,
  ...gatewayChecks,
  ...kubepushChecks,
  ...cloudChecks,
  validatePodSettings,
  validateHelmReleases,
];
