#!/bin/bash
# The running cloud's PID 1: starts every service, then creates /state/ready.
set -euo pipefail
# shellcheck source=lab/cloud/services.sh
. /lab/cloud/services.sh
# shellcheck source=lab/cloud/cgroups.sh
. /lab/cloud/cgroups.sh
# shellcheck source=lab/mirrors/serve.sh
. /lab/mirrors/serve.sh
# shellcheck source=lab/cloud/tls.sh
. /lab/cloud/tls.sh

# start_on_first_use NAME PORT: listens at once, and loads /lab/cloud/NAME/wsgi.py when a request comes.
start_on_first_use() {
  PYTHONPATH=/lab/cloud:/lab/cloud/$1 start_wsgi "$1-api" "$2" "/lab/cloud/$1/wsgi.py" --master --cheap --lazy-apps
}

counts() { [[ $(sql "select count(*) from $2") == "$1" ]]; }

cgroups_vacate_root
create_physical_networks
ip netns add simulated
start_stores
start_ovn_chassis
# A production cloud forwards packets in the kernel, which no busy process delays.
await test -s /run/openvswitch/ovs-vswitchd.pid
renice --priority -15 --pid "$(< /run/openvswitch/ovs-vswitchd.pid)"
start_keystone
start_apis
start_mirrors
start_tls
start_on_first_use cinder 8776
start_on_first_use octavia 9876

await_http 5001 8778 # Nova needs them to start
await bash -c ': < /dev/tcp/127.0.0.1/5672'
for name in conductor scheduler; do start_main "nova-$name" "nova.cmd.$name"; done
mkdir -p /state/nova/instances
start nova-compute python3 /lab/cloud/nova/computes.py

await_http 5000 8080 8774 9292 9696
await ovs-vsctl br-exists br-int
await counts 9 placement.inventories
# Placement learns the zones of seed.sql, now that it has their hosts.
sql "insert into placement.placement_aggregates (id, uuid) select id, uuid from nova_api.aggregates;
  insert into placement.resource_provider_aggregates (resource_provider_id, aggregate_id)
    select provider.id, aggregate_id
    from placement.resource_providers provider join nova_api.aggregate_hosts on host = provider.name"
await counts 1 "nova.services where topic = 'scheduler'"
touch /state/ready

while :; do # waiting also reaps orphans
  sleep infinity &
  wait $! || true
done
