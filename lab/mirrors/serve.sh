# shellcheck shell=bash
# What stands for the internet, on the external network. run.sh sources this inside the cloud.

start_mirrors() {
  ip address add 203.0.113.2/24 dev gw-public # stands in for the metadata service
  ip address add 203.0.113.3/24 dev gw-public # the mirrors again, for the proxy alone
  iptables -A INPUT ! -i lo -d 203.0.113.3 -j REJECT

  start files nginx -e stderr -c /lab/mirrors/nginx.conf
  start registry docker-registry serve /lab/mirrors/registry.yaml
  start dns dnsmasq --conf-file=/lab/mirrors/dnsmasq.conf
  start proxy tinyproxy -d -c /lab/mirrors/tinyproxy.conf
}
