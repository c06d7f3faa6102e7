/** Installs CRDs. They are not stored in the state, and outlive their addon while users have custom resources. */

import type { CustomResourceDefinition } from "kubernetes-types/apiextensions/v1.js";
import pLimit from "p-limit";
import { parseAllDocuments } from "yaml";
import { cleanUpPool, POOL_CRD_NAME } from "../../addons/load-balancers/cleanup.ts";
import { type DownloadArgs, downloadFile } from "../../clients/http/download.ts";
import { ignoreStatus } from "../../clients/http/request.ts";
import {
  getObjectName,
  isConditionTrue,
  type KubeAccess,
  type KubeObject,
  Kubernetes,
} from "../../clients/kubernetes/client.ts";
import { NonRetryableError, retryApiCall } from "../../clients/polling.ts";
import { getCurrentAccess, getSession } from "../session.ts";

export interface CrdProps {
  readonly clusterId: string;
  readonly access: KubeAccess;
  /** Changes with the download's checksum and with the objects. */
  readonly fingerprint: string;
  /** When a run last found one of the objects missing. */
  readonly forcedAt?: string;
}

interface InstalledPaths {
  /** The paths of the CRDs, and of the admission policies that come with them. */
  readonly definitions: readonly string[];
  /** The paths of the stack's own objects of those kinds. */
  readonly instances: readonly string[];
}

interface TypedObject extends KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface CrdEphemeralInputs {
  readonly download?: DownloadArgs;
  readonly force?: boolean;
  /** The names of the CRDs that an externally managed set may lack. */
  readonly optionalNames?: readonly string[];
  /** Additional CRDs, or cluster-scoped objects. */
  readonly objects: readonly TypedObject[];
}

const CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

const isCrdOrPolicy = ({ apiVersion }: TypedObject): boolean =>
  /^(apiextensions|admissionregistration)\./.test(apiVersion);
const getCollectionPath = ({ apiVersion, kind }: TypedObject): string =>
  `/apis/${apiVersion}/${kind.toLowerCase().replace(/s$/, "se").replace(/y$/, "ie")}s`;
const getObjectPath = (object: TypedObject): string => `${getCollectionPath(object)}/${getObjectName(object)}`;

/** Whether another field manager installed it, or has upgraded it since. */
const isExternallyManaged = ({ metadata }: KubeObject): boolean =>
  metadata?.managedFields?.some(
    ({ manager, subresource, fieldsV1 = {} }) => manager !== "openstack-k8s" && !subresource && "f:spec" in fieldsV1,
  ) ?? false;

async function downloadManifests(source: DownloadArgs | undefined): Promise<TypedObject[]> {
  if (!source) return [];
  const bytes = await downloadFile(source).catch((error: Error) => {
    throw new Error(`${error.message} Check mirrors.files and addons.ingress.gatewayApi, or set the latter to false.`);
  });
  return parseAllDocuments(bytes.toString()).flatMap((document) => document.toJS() ?? []);
}

const getObjects = <T>(kube: Kubernetes, paths: readonly string[]): Promise<(T | undefined)[]> =>
  pLimit(4).map(paths, (path) => kube.get<T>(path));

/** Returns those of `definitions` that the cluster then has. */
async function applyCrds(
  kube: Kubernetes,
  definitions: TypedObject[],
  optionalNames: readonly string[] = [],
): Promise<TypedObject[]> {
  const current = await getObjects<KubeObject>(kube, definitions.map(getObjectPath));
  const externallyManaged = current.find((object) => object && isExternallyManaged(object));
  if (!externallyManaged) {
    await pLimit(4).map(definitions, (object) => kube.apply(getCollectionPath(object), object));
    return definitions;
  }
  const missing = definitions.filter(
    (object, index) =>
      getCollectionPath(object) === CRDS_PATH && !current[index] && !optionalNames.includes(getObjectName(object)),
  );
  if (missing.length === 0) return definitions.filter((_, index) => current[index]);
  throw new NonRetryableError(
    `Something else manages ${getObjectName(externallyManaged)}, so the stack leaves that set of definitions alone. But the set lacks ` +
      `${missing.map(getObjectName).join(", ")}. Install those the same way, or delete the set.`,
  );
}

async function installCrds(access: KubeAccess, run: CrdEphemeralInputs): Promise<InstalledPaths> {
  const kube = new Kubernetes(access);
  const objects = [...(await downloadManifests(run.download)), ...run.objects];
  const definitions = objects.filter(isCrdOrPolicy);
  const instances = objects.filter((object) => !isCrdOrPolicy(object));
  let existing: TypedObject[] = [];
  await retryApiCall(access.server, "the API to accept the CRDs", async () => {
    existing = await applyCrds(kube, definitions, run.optionalNames);
  });
  await retryApiCall(access.server, "the API to serve the CRDs", async () => {
    for (const object of instances) await kube.apply(getCollectionPath(object), object);
  });
  return { definitions: existing.map(getObjectPath), instances: instances.map(getObjectPath) };
}

export async function create(props: CrdProps, run: CrdEphemeralInputs): Promise<{ id: string; outs?: InstalledPaths }> {
  let outs: InstalledPaths | undefined;
  await getSession(props.clusterId).runWithFailFast("the installation of CRDs", async () => {
    outs = await installCrds(props.access, run);
  });
  return { id: props.clusterId, outs };
}

export async function update(
  { fingerprint, forcedAt, definitions, instances }: CrdProps & InstalledPaths,
  news: CrdProps,
  run: CrdEphemeralInputs,
): Promise<InstalledPaths | undefined> {
  const isCurrent = fingerprint === news.fingerprint && forcedAt === news.forcedAt;
  return isCurrent ? { definitions, instances } : (await create(news, run)).outs;
}

async function hasObjects(kube: Kubernetes, { spec, status }: CustomResourceDefinition): Promise<boolean> {
  if (!isConditionTrue(status?.conditions, "Established")) return false;
  const version = spec.versions.find(({ served }) => served)?.name;
  const path = `/apis/${spec.group}/${version}/${spec.names.plural}`;
  return Boolean((await kube.list(path, { limit: "1" }).catch(ignoreStatus(404)))?.length);
}

/** Deleting a CRD deletes its objects, so the set is deleted only if the stack owns all of it and it is unused. */
export async function remove(props: CrdProps & InstalledPaths): Promise<void> {
  const [{ definitions, instances }, access] = [props, getCurrentAccess(props)];
  const kube = new Kubernetes(access);
  await retryApiCall(access.server, "the removal of the CRDs", async () => {
    for (const path of instances) await kube.delete(path);
    if (definitions.includes(`${CRDS_PATH}/${POOL_CRD_NAME}`)) await cleanUpPool(kube);
    const paths = definitions.filter((path) => path.startsWith(CRDS_PATH));
    const current = (await getObjects<CustomResourceDefinition>(kube, paths)).filter((object) => object !== undefined);
    if (current.some(isExternallyManaged)) return;
    if ((await Promise.all(current.map((object) => hasObjects(kube, object)))).includes(true)) return;
    await Promise.all(definitions.map((path) => kube.delete(path)));
  });
}
