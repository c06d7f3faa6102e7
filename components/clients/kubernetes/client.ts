/** A small Kubernetes client for the handlers and the controllers; the official one would not fit a ConfigMap. */
import type { Agent, IncomingMessage } from "node:http";
import type { ObjectMeta } from "kubernetes-types/meta/v1.js";
import { createHttpAgent, type HttpRequestOptions, ignoreStatus, sendForJson, sendRequest } from "../http/request.ts";

export interface KubeAccess {
  readonly server: string;
  readonly ca: string;
  readonly cert?: string;
  readonly key?: string;
}

export interface KubeObject {
  readonly metadata?: ObjectMeta;
}

export interface KubeList<T> {
  readonly items: T[];
  readonly metadata: { readonly resourceVersion: string };
}

/** In every API server's certificate, unlike a floating IP that is newer than the server. */
export const API_SERVER_NAME = "kubernetes";

export const isConditionTrue = (
  conditions: readonly { type: string; status: string }[] | undefined,
  type = "Ready",
): boolean => conditions?.some((condition) => condition.type === type && condition.status === "True") ?? false;

export const getObjectName = (object: KubeObject): string => object.metadata?.name ?? "";
export const getNamespacedName = (object: KubeObject): string =>
  [object.metadata?.namespace, object.metadata?.name].filter(Boolean).join("/");

export class Kubernetes {
  readonly access: KubeAccess;
  readonly agent: Agent;
  readonly #token: (() => string) | undefined;

  constructor(access: KubeAccess, token?: () => string) {
    const { server, ...tls } = access;
    this.access = access;
    this.agent = createHttpAgent(server, { ...tls, servername: API_SERVER_NAME });
    this.#token = token;
  }

  #buildRequestOptions(method: string, body?: object, type = "application/json"): HttpRequestOptions {
    const headers = { "Content-Type": type, ...(this.#token && { Authorization: `Bearer ${this.#token()}` }) };
    return { method, headers, agent: this.agent, timeout: 10_000, body: body && JSON.stringify(body) };
  }

  call<T>(method: string, path: string, body?: object, type?: string): Promise<T> {
    return sendForJson(this.access.server + path, this.#buildRequestOptions(method, body, type));
  }

  stream(path: string, options: HttpRequestOptions): Promise<IncomingMessage> {
    return sendRequest(this.access.server + path, { ...this.#buildRequestOptions("GET"), ...options });
  }

  /** `undefined` if there is no such object. */
  get<T>(path: string): Promise<T | undefined> {
    return this.call<T>("GET", path).catch(ignoreStatus(404));
  }

  async list<T>(path: string, query: Record<string, string> = {}): Promise<T[]> {
    return (await this.call<KubeList<T>>("GET", `${path}?${new URLSearchParams(query)}`)).items;
  }

  /** As `list`, with only each object's metadata. */
  async listMetadata(path: string, query: Record<string, string> = {}): Promise<KubeObject[]> {
    const { headers, ...call } = this.#buildRequestOptions("GET");
    const accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
    const url = `${this.access.server}${path}?${new URLSearchParams(query)}`;
    return (await sendForJson<KubeList<KubeObject>>(url, { ...call, headers: { ...headers, accept } })).items ?? [];
  }

  /** A JSON merge patch. With a `resourceVersion` in it, a concurrent change fails it with 409. */
  patch<T>(path: string, patch: object): Promise<T> {
    return this.call("PATCH", path, patch, "application/merge-patch+json");
  }

  /** Server-side apply: creates the object in that collection, or updates it. */
  apply<T extends KubeObject>(collection: string, object: T): Promise<T> {
    const path = `${collection}/${getObjectName(object)}?fieldManager=openstack-k8s&force=true`;
    return this.call("PATCH", path, object, "application/apply-patch+yaml");
  }

  async delete(path: string): Promise<void> {
    await this.call("DELETE", path).catch(ignoreStatus(404));
  }
}
