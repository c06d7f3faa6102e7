# shellcheck shell=bash
# A control plane either initializes the cluster or joins it. Which of the two is the stack's decision alone.
MANIFESTS=/etc/kubernetes/manifests

# The key never leaves this boot. The stack reads its public half from the console, and encrypts the PKI for it.
# On a cloud with no console log, the user-data contains one.
make_key() {
  if [[ -e $CONFIG/boot.key ]]; then
    mv "$CONFIG/boot.key" "$RUN/"
  else
    openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out "$RUN/boot.key"
  fi
  openssl req -x509 -key "$RUN/boot.key" -days 365 -subj /CN=unfounded -out "$RUN/boot.crt"
}

announce_key() { log_console "key $(openssl pkey -in "$RUN/boot.key" -pubout -outform der | base64 -w0)"; }

start_keepalived() {
  local nic
  read -r _ nic _ < <(ip -oneline address show to "$ADDRESS")
  cat - "$CONFIG/keepalived.conf" <<< "\$NIC=$nic" > /etc/keepalived/keepalived.conf
  start_unit keepalived
}

await_bootstrap_or_token() {
  local listener poll_count=0
  python3 "$LIB/listener.py" "$LISTENER_PORT" "$CONFIG/ca.crt" "$RUN" "$WORK/snapshot.db" &
  listener=$!
  if [[ -e $CONFIG/keepalived.conf ]]; then start_keepalived; else start_unit api-health; fi
  until [[ -e $RUN/founding ]] || is_token_valid; do
    kill -0 $listener || [[ -e $RUN/founding ]]
    ((poll_count++ % 600)) || announce_key
    sleep 0.5
  done
  [[ -e $RUN/founding ]] || kill $listener
  wait $listener || true
}

# Reads the sender's one-time public key and the ciphertext, a line each, and writes out the files inside.
decrypt_files() {
  local sender ciphertext key
  { read -r sender && read -r ciphertext; } < "$1"
  key=$(openssl pkeyutl -derive -inkey "$RUN/boot.key" -peerform der -peerkey <(base64 -d <<< "$sender") |
    openssl sha256 -r)
  base64 -d <<< "$ciphertext" | openssl enc -d -aes-256-ctr -K "${key%% *}" -iv "$(printf %032d 0)" |
    while read -r path content; do base64 -d <<< "$content" | install -D -m 600 /dev/stdin "$path"; done
  rm "$RUN/boot.key"
}

# The raised revision makes every client that still holds a later one list again.
restore_etcd() {
  install -d -m 700 /var/lib/etcd
  ctr --namespace k8s.io run --rm --net-host --mount "type=bind,src=$WORK,dst=/work,options=rbind:ro" \
    --mount type=bind,src=/var/lib/etcd,dst=/data,options=rbind:rw "$ETCD_IMAGE" etcdutl \
    /usr/local/bin/etcdutl snapshot restore /work/snapshot.db --data-dir /data --name "$NAME" \
    --initial-cluster "$NAME=https://$ADDRESS:2380" --initial-advertise-peer-urls "https://$ADDRESS:2380" \
    --initial-cluster-token "$NAME" --bump-revision 1000000000 --mark-compacted
  rm "$WORK/snapshot.db"
}

initialize_cluster() {
  local options=(--skip-token-print)
  if [[ -e $WORK/snapshot.db ]]; then
    restore_etcd
    options+=(--ignore-preflight-errors DirAvailable--var-lib-etcd)
  fi
  decrypt_files "$RUN/founding"
  cat "$CONFIG/init.yaml" - "$CONFIG/cluster.yaml" <<< --- > "$RUN/kubeadm.yaml"
  run_kubeadm init --config "$RUN/kubeadm.yaml" "${options[@]}"
}

request_local_api() { API=$ADDRESS:${API##*:} request_api "$1"; }

await_local_api() { until request_local_api /readyz &> /dev/null; do sleep 0.5; done; }

# A component that starts long before what it needs backs off, or crashes. The kubelet ignores hidden files.
defer_static_pod() { # COMPONENT CONDITION...
  until mv "$MANIFESTS/$1.yaml" "$MANIFESTS/.$1" 2> /dev/null; do sleep 0.25; done
  until "${@:2}" &> /dev/null; do sleep 0.25; done
  mv "$MANIFESTS/.$1" "$MANIFESTS/$1.yaml"
}

# The kubelet talks to its own API server. While that was missing, it has backed off: its certificate and its watches.
restart_kubelet() {
  await_local_api
  systemctl restart kubelet
}

join_control_plane() {
  request_api "/api/v1/namespaces/kube-system/secrets/control-plane-join-${TOKEN%.*}" --retry 10 --retry-all-errors \
    --retry-delay 1 --header @<(echo "Authorization: Bearer $TOKEN") --output "$RUN/secret.json"
  decrypt_files <(python3 -c 'import json, sys; print(json.load(sys.stdin)["data"]["sealed"])' < "$RUN/secret.json" | base64 -d)
  defer_static_pod kube-apiserver test -e "$MANIFESTS/etcd.yaml" &
  { defer_static_pod kube-scheduler request_local_api /version && restart_kubelet; } &
  join
}

create_account() { # USER GROUP
  getent group "$2" || groupadd --system "$2"
  getent passwd "$1" || useradd --system --gid "$2" --home-dir /nonexistent --shell /usr/sbin/nologin "$1"
}

finish_control_plane() {
  # kubeadm leaves a credential that RBAC cannot revoke.
  rm -f /etc/kubernetes/super-admin.conf
  start_unit renew-certificates.timer
  if [[ $CONTROLLER_MANAGER == native ]]; then
    mv "$MANIFESTS/kube-controller-manager.yaml" "$CONFIG/"
    create_account "${CONTROLLER_MANAGER_ACCOUNT[@]}"
    start_unit kube-controller-manager
  fi
  if [[ -e $RUN/founding ]]; then
    # From here on, only a node with a working API holds the VIP.
    await_local_api
    rm "$RUN/founding"
  fi
}

# A program parses its flags before it prints its version. Most follow an error with their whole usage.
check_program_flags() { # SETTING IMAGE PROGRAM FLAG...
  local output
  (($# > 3)) || return 0
  output=$(ctr --namespace k8s.io run --rm --net-host "$2" "check-$3" "/usr/local/bin/$3" "${@:4}" --version 2>&1) && return
  echo "$3 rejects controlPlane.$1.arguments or featureGates:"
  grep -E '^([Ee]rror: |E[0-9]{4} |flag provided|invalid )' <<< "$output" || tail -n 3 <<< "$output"
  return 1
}

# Before this server is a member of etcd, so that a bad flag costs no more than this server.
check_flags() {
  local prefix=registry.k8s.io/kube tag=v$KUBERNETES_VERSION
  check_program_flags apiServer "$prefix-apiserver:$tag" kube-apiserver "${API_SERVER_FLAGS[@]}"
  check_program_flags scheduler "$prefix-scheduler:$tag" kube-scheduler "${SCHEDULER_FLAGS[@]}"
  check_program_flags controllerManager "$prefix-controller-manager:$tag" kube-controller-manager "${CONTROLLER_MANAGER_FLAGS[@]}"
  check_program_flags etcd "$ETCD_IMAGE" etcd "${ETCD_FLAGS[@]}"
}

become_control_plane() {
  run_step check-flags check_flags
  run_step make-key make_key
  run_step await-admission await_bootstrap_or_token
  if [[ -e $RUN/founding ]]; then run_step found initialize_cluster; else run_step join join_control_plane; fi
  run_step finish finish_control_plane
}
