import { expect, test } from "vitest";
import { checkUserDataSize } from "../../components/cloud-init/sample.ts";
import { buildPoolSettings, buildSpec, catchSettingsError } from "./support/settings.ts";

const SETTINGS = {
  ssh: { user: "ops", keyPair: "ops" },
  mirrors: { apt: "http://mirror.example/debian" },
  registryCredentials: { "registry.example": { username: "me", password: "secret" } },
};
const nodes = { 1: { localVolumes: { data: { path: "/mnt/cinder", sizeGiB: 1, cinder: true } } } };

function validatePart(text) {
  const part = text.startsWith("#") ? text : `#cloud-config\n${text}`;
  checkUserDataSize(
    buildSpec({ ...SETTINGS, ...buildPoolSettings({ count: 2, nodes, cloudInit: ["#!/bin/sh", part] }) }),
  );
}

test.each([
  ["runcmd:\n- touch /run/first\n- echo role: worker > /etc/role", /runcmd\[1\] a string .* Quote/],
  ["bootcmd: [true]", /bootcmd\[0\]/],
  ["runcmd: [[echo, a: b]]", /runcmd\[0\]/],
  ["runcmd: reboot", /runcmd a list/],
  ["write_files:", /write_files a list/],
  ["write_files: [{ content: x }]", /write_files\[0\] a map with a path/],
  ["write_files: [{ path: /srv/a, content: 1 }]", /write_files\[0\]/],
  ["merge_how: append", /merge_how like/],
  ["merge_type: [{ name: list }]", /merge_type like/],
  ["a: !Ref b", /Fix its YAML/],
  ["a: b\u2028c", /U\+2028 from its line 2/],
  ["power_state: { mode: poweroff }", /mode to reboot/],
  ["power_state: { mode: reboot, delay: soon }", /delay to now/],
  ["power_state: { mode: reboot, delay: 15 }", /waitTimeoutSeconds \(900\)/],
  ["power_state: { mode: reboot, condition: 1 }", /condition/],
  ["cloud_final_modules: [[scripts-user, always]]", /Remove its cloud_final_modules/],
  ["launch-index: 1", /Remove its launch-index/],
  ["#cloud-boothook\nid", /interpreter line/],
  ["#!bash\nid", /absolute path/],
  ["hostname: web", /Remove its hostname/],
  ["user: { name: admin }", /user\.name.* ssh\.user/],
  ["users: monitor", /users a list/],
  ["allow_public_ssh_keys: false", /ssh\.keyPair/],
  ["apt: { preserve_sources_list: true }", /apt\.preserve_sources_list.* mirrors\.apt/],
  ["swap: { size: auto }", /Remove its swap/],
  ["mounts: [[/dev/vdb, none, swap]]", /is swap/],
  ["mounts: [[/dev/vdb, /var/]]", /would hide \/var\/lib/],
  ["mounts: [[/dev/vdb, /usr/local]]", /would hide \/usr\/local\/lib/],
  ["mounts: [[/dev/vdb, /opt, ext4, 'nodev,noexec']]", /noexec.* \/opt\/cni\/bin/],
  ["mounts: [[/dev/vdb, /mnt/cinder]]", /Cinder volume/],
  ["write_files: [{ path: /etc/containerd//config.toml }]", /conf\.d/],
  ["write_files: [{ path: etc/openstack-k8s/node.env, append: true }]", /boot or kubeadm manages/],
  ["write_files: [{ path: /var/lib/kubelet/config.yaml }]", /\/etc\/default\/kubelet/],
  ["write_files: [{ path: /var/lib/kubelet/config.json }]", /boot or kubeadm manages/],
  ["write_files: [{ path: /etc/cni/net.d/05-own.conflist }]", /network\.cni/],
])("the part %j is rejected", (text, expected) => {
  const { validationErrors } = catchSettingsError(() => validatePart(text));
  expect(validationErrors).toMatchObject([
    { key: "minionPools.web.cloudInit[1]", hint: expect.stringMatching(expected) },
  ]);
});

test.each([
  "#cloud-config\n",
  "runcmd: [reboot, [sleep, 5], null, 'echo role: worker']",
  "users: [{ name: monitor }]",
  "manage_etc_hosts: false",
  "apt: { preserve_sources_list: false, sources: {} }",
  "merge_how: dict(replace)+list()",
  "merge_how: [{ name: list, settings: [append] }, [dict, replace]]",
  "power_state: { mode: reboot, delay: '+1', condition: [test, -e, /run/reboot-required] }",
  "mounts: [[LABEL=a, /var/lib/etcd], [LABEL=b, /var/lib/kubelet], [tmpfs, /var/tmp, tmpfs, noexec], [swap, null]]",
  "write_files: [{ path: /etc/default/kubelet }, { path: /etc/sysctl.d/90-kubernetes.conf, append: true }]",
  "write_files: [{ path: /srv/a, content: !!binary aGk= }]",
])("the part %j is accepted", (text) => {
  expect(() => validatePart(text)).not.toThrow();
});

test("only a control plane's parts are kept out of etcd's directory", () => {
  const cloudInit = ["#cloud-config\nwrite_files: [{ path: /var/lib/etcd/note }]"];
  const { validationErrors } = catchSettingsError(() =>
    checkUserDataSize(buildSpec({ controlPlane: { cloudInit }, ...buildPoolSettings({ cloudInit }) })),
  );
  expect(validationErrors.map(({ key }) => key)).toEqual(["controlPlane.cloudInit[0]"]);
});
