# shellcheck shell=bash
# Waits until the stack creates this server's bootstrap token, and joins it to the cluster.

request_api() { # PATH CURL_OPTION...
  curl --fail --silent --show-error --noproxy '*' --max-time 2 --cacert "$CONFIG/ca.crt" "${@:2}" "https://$API$1"
}

# The cluster signs its public information for each valid token.
is_token_valid() {
  request_api /api/v1/namespaces/kube-public/configmaps/cluster-info 2> /dev/null | grep -F "jws-kubeconfig-${TOKEN%.*}" > /dev/null
}

await_token() { until is_token_valid; do sleep 0.5; done; }

# kubeadm reports only that it timed out. The cause is in the log of whatever has crashed.
print_crash_logs() {
  local log
  if [[ $(systemctl show --property NRestarts --value kubelet) != 0 ]]; then
    journalctl --unit kubelet --output cat | grep -E '^[EF][0-9]{4} ' | tail -n 1 || true
  fi
  for log in /var/log/pods/kube-system_{etcd,kube}-*"$NAME"_*/*/[1-9]*.log; do
    [[ ! -e $log ]] || { echo -n "${log#/var/log/pods/*/}: " && tail -n 1 "$log"; }
  done
}

run_kubeadm() {
  kubeadm "$@" && return
  print_crash_logs
  return 1
}

join() { run_kubeadm join --config "$CONFIG/join.yaml"; }

# Until it has started the kubelet, kubeadm exits at the first failed request, such as when the API address moves.
join_minion() {
  for _ in 1 2; do
    join && return
    [[ ! -e /var/lib/kubelet/config.yaml ]] || return
    rm -f /etc/kubernetes/{bootstrap-kubelet.conf,pki/ca.crt}
  done
  join
}
