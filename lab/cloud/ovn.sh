# shellcheck shell=bash
# OVN with one chassis, on Open vSwitch's userspace datapath, which needs no kernel module.

# start_ovsdb NAME SCHEMA SOCKET
start_ovsdb() {
  mkdir -p /state/ovn /run/{ovn,openvswitch}
  [[ -e /state/ovn/$1.db ]] || ovsdb-tool create "/state/ovn/$1.db" "$2"
  start "ovsdb-$1" eatmydata ovsdb-server "/state/ovn/$1.db" --remote "punix:$3" --unixctl "/run/ovn/$1.ctl"
  await test -S "$3"
}

start_ovn_central() {
  start_ovsdb northbound /usr/share/ovn/ovn-nb.ovsschema /run/ovn/ovnnb_db.sock
  start_ovsdb southbound /usr/share/ovn/ovn-sb.ovsschema /run/ovn/ovnsb_db.sock
  ovn-nbctl init
  ovn-sbctl init
  start ovn-northd ovn-northd --pidfile
}

# create_physical_network NAME GATEWAY: a veth pair from the lab's side to the bridge that OVN maps NAME to.
create_physical_network() {
  ip link add "gw-$1" up type veth peer "nic-$1"
  ip link set "nic-$1" up
  ip address add "$2" dev "gw-$1"
}

create_physical_networks() {
  ip link set lo up
  sysctl -q net.ipv4.conf.all.arp_ignore=1 # or every port of Open vSwitch would answer for the gateways
  sysctl -q net.ipv6.conf.default.disable_ipv6=1
  create_physical_network public 203.0.113.1/24
  create_physical_network provider 198.51.100.1/24
  create_physical_network spare 198.18.0.1/24
}

start_ovn_chassis() {
  local name
  start_ovsdb switch /usr/share/openvswitch/vswitch.ovsschema /run/openvswitch/db.sock
  ovs-vsctl --no-wait init -- set open . other_config:userspace-tso-enable=true \
    external_ids:{system-id=cloud,hostname=cloud,ovn-remote=unix:/run/ovn/ovnsb_db.sock} \
    external_ids:ovn-{encap-type=geneve,encap-ip=127.0.0.1,bridge-datapath-type=netdev} \
    external_ids:ovn-cms-options=enable-chassis-as-gw \
    external_ids:ovn-bridge-mappings=public:br-public,provider:br-provider,spare:br-spare
  for name in public provider spare; do
    ovs-vsctl --no-wait add-br "br-$name" -- set bridge "br-$name" datapath_type=netdev -- add-port "br-$name" "nic-$name"
  done
  start ovs-vswitchd ovs-vswitchd --pidfile --disable-system
  start ovn-controller ovn-controller --pidfile
}
