#!/bin/bash
# Runs before each start of the kubelet. containerd generates the CNI file only while there is none, and a Node that
# was deleted registers again with another pod CIDR. So the file stays only if the API confirms its CIDR.
# shellcheck disable=SC1091
set -euo pipefail
CONFIG=/etc/openstack-k8s LIB=/usr/local/lib/openstack-k8s
CNI_FILE=/etc/cni/net.d/10-containerd-net.conflist
[[ -e $CNI_FILE ]] || exit 0

. "$CONFIG/node.env"
. "$LIB/join.sh"
response=$(request_api "/api/v1/nodes/$NAME" --cert /var/lib/kubelet/pki/kubelet-client-current.pem --write-out '%{http_code}') || true
cidr_pattern='"podCIDR": *("[^"]+")'
if [[ $response =~ $cidr_pattern ]] && grep -qF "${BASH_REMATCH[1]}" "$CNI_FILE"; then exit 0; fi
rm "$CNI_FILE"

# With no reboot, pods still have addresses of the old CIDR. The kubelet recreates a sandbox that has stopped.
[[ $response == 404 || $response == *'}'*200 ]] || exit 0
for lease in /run/cni-ipam/pods/[0-9]*; do
  [[ -e $lease ]] || continue
  ctr --namespace k8s.io tasks kill --signal SIGKILL "$(head -n 1 "$lease" | tr -d '\r')" || true
done
