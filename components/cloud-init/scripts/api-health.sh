#!/bin/bash
# keepalived's check: whether this control plane should hold the API address. Usage: OWN_API NODE API_ADDRESS
# It tolerates a busy server, because a move of the address resets every connection.
set -euo pipefail

LAST_READY_FILE=/run/openstack-k8s-api-ready
ETCD_GRACE_SECONDS=20

request_api() {
  curl --fail --fail-early --silent --noproxy '*' --max-time 10 --cacert /etc/openstack-k8s/ca.crt \
    --cert /var/lib/kubelet/pki/kubelet-client-current.pem \
    --header 'Accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1' "$@"
}

[[ ! -e /run/openstack-k8s/founding ]] || exit 0
# One process and one handshake for both requests, since this runs every second.
status=0
reply=$(request_api "https://$1/readyz" "https://$1/api/v1/nodes/$2") || status=$?
IFS=. read -r uptime _ < /proc/uptime
if [[ $reply != ok* ]]; then
  # /readyz gives etcd 2 s. A slow quorum fails it on each server in turn, so a move would gain nothing.
  ((status == 22)) && [[ -s $LAST_READY_FILE ]] && ((uptime - $(< $LAST_READY_FILE) < ETCD_GRACE_SECONDS)) || exit 1
  request_api "https://$1/readyz?exclude=etcd&exclude=etcd-readiness" > /dev/null || exit 1
  exit 0
fi
# The stack labels a node that is about to leave, so that the address moves while both ends still serve.
if [[ $reply != *'"openstack-k8s.io/leaving"'* ]]; then
  echo "$uptime" > $LAST_READY_FILE
  exit 0
fi
rm -f $LAST_READY_FILE
# Once it has moved, a clean stop takes this server out of the `kubernetes` Service before etcd drops its member.
[[ $(ip address show to "$3") ]] || mv /etc/kubernetes/manifests/kube-apiserver.yaml /etc/openstack-k8s/
exit 1
