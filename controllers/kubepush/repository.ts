/** The push half of the OCI distribution API. */
import pRetry from "p-retry";
import { ignoreStatus, isTransient } from "../../components/clients/http/request.ts";
import { getRegistryApiHost, type ImageReference } from "../../components/util/image-reference.ts";
import { computeDigest, type Descriptor, MANIFEST_TYPE } from "./image.ts";
import { type RegistryRequest, type RegistryResponse, RegistrySession, type RegistrySessionArgs } from "./session.ts";

export interface RepositoryArgs extends Omit<RegistrySessionArgs, "origin" | "scope"> {
  readonly target: ImageReference;
  readonly plainHTTP: boolean;
}

export class Repository {
  readonly #session: RegistrySession;
  readonly #target: ImageReference;
  readonly #path: string;
  readonly #signal: AbortSignal;

  constructor({ target, plainHTTP, ...args }: RepositoryArgs) {
    const origin = `${plainHTTP ? "http" : "https"}://${getRegistryApiHost(target)}`;
    this.#session = new RegistrySession({ ...args, origin, scope: `repository:${target.repository}:pull,push` });
    this.#target = target;
    this.#path = `/v2/${target.repository}`;
    this.#signal = args.signal;
  }

  /** Throws unless a push would be authorized. Starts an upload, which is the only way to check, and cancels it. */
  checkAccess(): Promise<void> {
    return this.#retryTransient(1, async () => {
      await this.#session.send(this.#getLocation(await this.#startUpload()), { method: "DELETE" }).catch(() => {});
    });
  }

  /** Returns whether the blob exists in this repository, or was mounted from `source` in the same registry. */
  findOrMountBlob({ digest }: Descriptor, source: ImageReference): Promise<boolean> {
    return this.#retryTransient(3, async () => {
      const { status } = await this.#session.send(`${this.#path}/blobs/${digest}`, { method: "HEAD" });
      if (status === 200 || source.registry !== this.#target.registry) return status === 200;
      const query = `?${new URLSearchParams({ mount: digest, from: source.repository })}`;
      return (await this.#startUpload(query).catch(ignoreStatus(400, 401, 403, 404)))?.status === 201;
    });
  }

  uploadBlob({ digest, size }: Descriptor, body: NonNullable<RegistryRequest["body"]>): Promise<void> {
    return this.#retryTransient(3, async () => {
      const url = this.#getLocation(await this.#startUpload());
      url.search += `${url.search ? "&" : ""}digest=${encodeURIComponent(digest)}`;
      const headers = { "Content-Type": "application/octet-stream", "Content-Length": size };
      await this.#sendOrThrow(url, { method: "PUT", headers, body });
    });
  }

  /** Sets the tag, and returns the image's digest. */
  async publishManifest(manifest: Buffer): Promise<string> {
    const headers = { "Content-Type": MANIFEST_TYPE, "Content-Length": manifest.length };
    const request = { method: "PUT", headers, body: () => [manifest] };
    await this.#retryTransient(3, () => this.#sendOrThrow(`${this.#path}/manifests/${this.#target.tag}`, request));
    return computeDigest(manifest);
  }

  #startUpload(query = ""): Promise<RegistryResponse> {
    return this.#sendOrThrow(`${this.#path}/blobs/uploads/${query}`, { method: "POST" });
  }

  #getLocation({ url, headers }: RegistryResponse): URL {
    if (!headers.location) throw new Error(`${url.host} does not implement the registry API.`);
    return new URL(headers.location, url);
  }

  async #sendOrThrow(url: string | URL, request: RegistryRequest): Promise<RegistryResponse> {
    const response = await this.#session.send(url, request);
    if (response.status >= 300) throw this.#session.createHttpError(response);
    return response;
  }

  #retryTransient<T>(retries: number, operation: () => Promise<T>): Promise<T> {
    return pRetry(operation, {
      retries,
      minTimeout: 500,
      randomize: true,
      signal: this.#signal,
      shouldRetry: ({ error }) => isTransient(error),
    });
  }
}
