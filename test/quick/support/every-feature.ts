/** Settings that together enable every feature. A cluster has either the address pool or the cloud controller. */
const SHARED_SETTINGS = {
  proxy: { http: "http://proxy.example:3128" },
  mirrors: { registries: { default: "https://mirror.example" } },
  software: { runc: { version: "1.3.0" } },
  registryCredentials: { "registry.example": { username: "me", password: "hunter2" } },
  ntpServers: ["ntp.example"],
  certificates: { nodeSeconds: 86_400 },
  ssh: { keyPair: "ops", allowedCidrs: ["198.51.100.0/24"] },
  bastion: { enabled: true, allowedCidrs: ["198.51.100.0/24"] },
  network: { blockedCidrs: ["192.0.2.0/24"], rules: [{ protocol: "tcp", ports: 30_080, from: ["198.51.100.0/24"] }] },
  backup: {
    endpoint: "https://s3.example",
    bucket: "backups",
    accessKeyId: "id",
    secretAccessKey: "key",
    passphrase: "correct horse battery staple",
  },
  controlPlane: { count: 1, availabilityZones: ["az1"], rootVolume: { sizeGiB: 40 }, serverGroup: "anti-affinity" },
  minionPools: {
    web: {
      count: 1,
      floatingIps: true,
      serverGroup: "soft-anti-affinity",
      cloudInit: ["#!/bin/sh"],
      localVolumes: {
        cache: { path: "/mnt/cache", sizeGiB: 1 },
        data: { path: "/mnt/data", sizeGiB: 1, cinder: true },
      },
    },
  },
};

const API_SETTINGS = {
  allowedCidrs: ["198.51.100.0/24"],
  dnsName: "api.example",
  oidc: { issuerUrl: "https://login.example", clientId: "kubernetes" },
  audit: { enabled: true },
};

export const EVERY_FEATURE = {
  vip: {
    ...SHARED_SETTINGS,
    api: API_SETTINGS,
    addons: { loadBalancers: { addresses: 1 }, dashboard: true, monitoring: { prometheus: true }, kubepush: true },
  },
  octavia: {
    ...SHARED_SETTINGS,
    consoleLog: false,
    api: { ...API_SETTINGS, mode: "octavia" },
    addons: { cloudController: true, cinderCsi: true },
  },
};
