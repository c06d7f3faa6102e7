#!/bin/bash
# Renews the certificates that kubeadm made, once they have less than SECONDS left. Usage: SECONDS
set -euo pipefail

openssl x509 -noout -checkend "$1" -in /etc/kubernetes/pki/apiserver.crt && exit
/usr/local/bin/kubeadm certs renew all

# etcd and the API server reload theirs. These two read their kubeconfig once. A changed label makes a new static pod;
# a killed container would count as a crash, and wait out the kubelet's back-off.
cd /etc/kubernetes
label=openstack-k8s.io/renewed-at
for name in kube-controller-manager kube-scheduler; do
  if [[ -e manifests/$name.yaml ]]; then
    sed "\\|^    $label:|d; s|^  labels:\$|&\n    $label: '$EPOCHSECONDS'|" "manifests/$name.yaml" > "$name.renewed"
    chmod 600 "$name.renewed"
    mv "$name.renewed" "manifests/$name.yaml"
  else
    systemctl try-restart "$name.service"
  fi
done
