import { expect, test } from "vitest";
import { listImages, listImagesToMirror } from "../../cli/download-list.ts";
import { observePod } from "../../components/clients/kubernetes/pods.ts";
import { buildSpec } from "./support/settings.ts";

const MIRROR = "https://mirror.example";
const ADDONS = { loadBalancers: true, dashboard: true };
const IMAGE_NAMES = ["node:26.15.1-alpine", "traefik:v3.7.23"];
const selectOfficialImages = (images) => images.filter((image) => /docker\.io|\/library\//.test(image));

test.each([
  [{}, "public.ecr.aws/docker"],
  [{ mirrors: { registries: { "quay.io": MIRROR } } }, "public.ecr.aws/docker"],
  [{ mirrors: { registries: { "docker.io": MIRROR } } }, "docker.io"],
  [{ mirrors: { registries: { default: MIRROR } } }, "docker.io"],
  [{ registryCredentials: { "docker.io": { username: "user", password: "password" } } }, "docker.io"],
])("with %j, the default images come from %s", (settings, registry) => {
  const images = listImages(buildSpec({ ...settings, addons: ADDONS }));
  expect(selectOfficialImages(images)).toEqual(IMAGE_NAMES.map((name) => `${registry}/library/${name}`));
});

test.each([
  [{}, `docker.io/library/${IMAGE_NAMES[0]}`],
  [{ default: MIRROR }, `public.ecr.aws/docker/library/${IMAGE_NAMES[0]}`],
])("with the mirrors %j, the image setting %s is kept", (registries, controllerImage) => {
  expect(buildSpec({ mirrors: { registries }, addons: { controllerImage } }).addons.controllerImage).toBe(
    controllerImage,
  );
});

test.each([
  [{}, { default: MIRROR }],
  [{ "public.ecr.aws": MIRROR }, { "public.ecr.aws": MIRROR }],
])("the images to mirror for the mirrors %j are those that nodes pull with %j", (listed, registries) => {
  const settings = { mirrors: { registries: listed } };
  expect(listImagesToMirror(buildSpec(settings), settings)).toEqual(listImages(buildSpec({ mirrors: { registries } })));
});

test.each([
  ["unexpected status code: 429 Too Many Requests - Server message: toomanyrequests: Rate exceeded", false],
  ["not found", true],
])("a pull that fails with %j is stuck: %s", (message, isStuck) => {
  const containerStatuses = [{ state: { waiting: { reason: "ImagePullBackOff", message } } }];
  expect(observePod({ metadata: { name: "pod" }, status: { containerStatuses } }).isStuck).toBe(isStuck);
});
