import { createHash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { AwsV4Signer } from "aws4fetch";
import pRetry from "p-retry";
import { createHttpAgent, isTransient, listTrustedCas, sendRequest } from "../clients/http/request.ts";

export interface BucketAccess {
  readonly endpoint: string;
  readonly bucket: string;
  readonly region: string;
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  /** Trusted in addition to this machine's CAs, as PEM. */
  readonly trustedCas?: readonly string[];
}

interface Upload {
  readonly open: () => Readable;
  readonly size: number;
  /** In base64. */
  readonly md5: string;
}

const BACKUP_SUFFIX = ".backup";

/** Names sort by time. The id keeps clusters of one name from pruning each other's backups. */
export const formatBackupName = (prefix: string, time: Date): string =>
  `${prefix}${time.toISOString().replace(/[-:]|\.\d+/g, "")}${BACKUP_SUFFIX}`;
/** In ISO 8601. It is empty for a name that the stack did not choose. */
export const getBackupTime = (name: string): string =>
  /\d{8}T\d{6}Z(?=\.backup$)/.exec(name)?.[0].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:") ?? "";
export const getBackupPrefix = (name: string, clusterId: string): string => `${name}-${clusterId}-`;

/** The backups in an S3-compatible bucket, addressed by path. */
export class Bucket {
  readonly #access: BucketAccess;

  constructor(access: BucketAccess) {
    this.#access = access;
  }

  #send(method: string, path: string, body?: Upload): Promise<IncomingMessage> {
    const { endpoint, bucket, region, accessKeyId, secretAccessKey, trustedCas = [] } = this.#access;
    const url = `${endpoint}/${bucket}${path}`;
    const attempt = async (): Promise<IncomingMessage> => {
      // A bucket with Object Lock rejects an upload with no checksum.
      const request = { method, url, headers: { ...(body && { "content-md5": body.md5 }) } };
      const signed = await new AwsV4Signer({ ...request, region, accessKeyId, secretAccessKey, service: "s3" }).sign();
      const headers = { ...Object.fromEntries(signed.headers), ...(body && { "content-length": body.size }) };
      return sendRequest(url, {
        method,
        headers,
        body: body?.open(),
        agent: createHttpAgent(url, { ca: listTrustedCas(trustedCas), keepAlive: false }),
        timeout: 60_000,
      });
    };
    return pRetry(attempt, { retries: 2, shouldRetry: ({ error }) => isTransient(error) });
  }

  read(name: string): Promise<IncomingMessage> {
    return this.#send("GET", `/${name}`);
  }

  async write(name: string, open: () => Readable, size: number): Promise<void> {
    const md5 = createHash("md5");
    for await (const chunk of open()) md5.update(chunk);
    (await this.#send("PUT", `/${name}`, { open, size, md5: md5.digest("base64") })).resume();
  }

  async delete(name: string): Promise<void> {
    (await this.#send("DELETE", `/${name}`)).resume();
  }

  /** Oldest first. */
  async list(prefix: string): Promise<string[]> {
    const names: string[] = [];
    for (let hasMore = true; hasMore;) {
      const page = await text(
        await this.#send("GET", `?${new URLSearchParams({ prefix, marker: names.at(-1) ?? "" })}`),
      );
      const keys = [...page.matchAll(/<Key>([^<]+)<\/Key>/g)].map(([, key = ""]) => key);
      names.push(...keys);
      hasMore = keys.length > 0 && page.includes("<IsTruncated>true<");
    }
    return names.filter((name) => name.endsWith(BACKUP_SUFFIX)).sort();
  }
}
