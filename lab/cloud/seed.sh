#!/bin/bash
# Runs as the cloud's PID 1, once for each build: creates the databases that every lab starts from.
set -euo pipefail
# shellcheck source=lab/cloud/services.sh
. /lab/cloud/services.sh

create_physical_networks
eatmydata mariadb-install-db "${mysql[@]}" --skip-test-db
start_stores
for name in keystone glance placement nova nova_api nova_cell0 neutron cinder octavia; do sql "create database $name"; done

(
  neutron-db-manage "${neutron[@]}" upgrade heads
  glance-manage db_sync
  placement-manage db sync
  octavia-db-manage --config-file /etc/octavia/octavia.conf upgrade head
) &
keystone-manage db_sync
keystone-manage fernet_setup --keystone-user root --keystone-group root
keystone-manage credential_setup --keystone-user root --keystone-group root
keystone-manage bootstrap --bootstrap-password admin --bootstrap-region-id RegionOne \
  --bootstrap-public-url "$keystone" --bootstrap-internal-url "$keystone"
nova-manage api_db sync
nova-manage cell_v2 map_cell0 --database_connection "$(database nova_cell0)"
nova-manage cell_v2 create_cell --name cell1
nova-manage db sync
cinder-manage db sync
mariadb --socket /run/mysqld.sock < /lab/cloud/seed.sql
wait $!

export OS_CLIENT_CONFIG_FILE=/lab/cloud/clouds.yaml
start_keystone
await_http 5001
python3 /lab/cloud/seed.py identity
start_apis
await_http 8774 9292 9696
python3 /lab/cloud/seed.py resources

sql shutdown
await test ! -e /run/mysqld.sock
