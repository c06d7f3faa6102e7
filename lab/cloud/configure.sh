# shellcheck shell=bash
# Writes every service's configuration. The passwords guard nothing.
api=203.0.113.1 # on the external bridge, so that servers reach the APIs through their router
keystone=http://$api:5001/v3 # the image registry has port 5000
database() { echo "mysql+pymysql://root@localhost/$1?unix_socket=/run/mysqld.sock&charset=utf8"; }
login="auth_type = password
auth_url = $keystone
username = admin
password = admin
project_name = admin
user_domain_id = default
project_domain_id = default
region_name = RegionOne"
ovn='[ovn]
ovn_nb_connection = unix:/run/ovn/ovnnb_db.sock
ovn_sb_connection = unix:/run/ovn/ovnsb_db.sock'

# conf SERVICE TYPE: shared settings, then standard input.
conf() {
  mkdir -p "/etc/$1" "/state/$1"
  cat > "/etc/$1/$1.conf" <<END
[DEFAULT]
transport_url = rabbit://guest:guest@127.0.0.1
state_path = /state/$1
use_stderr = true
[database]
connection = $(database "$1")
[oslo_concurrency]
lock_path = /run/lock/$1
[oslo_messaging_rabbit]
heartbeat_timeout_threshold = 0
[oslo_middleware]
enable_proxy_headers_parsing = true
[keystone_authtoken]
service_type = $2
www_authenticate_uri = $keystone
interface = public
memcached_servers = 127.0.0.1:11211
service_token_roles = admin
service_token_roles_required = true
$login
END
  cat >> "/etc/$1/$1.conf"
}

conf keystone identity <<END
[identity]
password_hash_rounds = 4
[fernet_tokens]
key_repository = /state/keystone/fernet
[fernet_receipts]
key_repository = /state/keystone/fernet
[credential]
key_repository = /state/keystone/credential
[token]
expiration = 86400
[cache]
enabled = true
backend = dogpile.cache.memory
END

conf glance image <<END
[DEFAULT]
workers = 0
enabled_backends = file:file
[paste_deploy]
flavor = keystone
[glance_store]
default_backend = file
[file]
filesystem_store_datadir = /state/glance/images
END
mv /etc/glance/glance.conf /etc/glance/glance-api.conf

conf placement placement <<END
[placement_database]
connection = $(database placement)
END

conf nova compute <<END
[DEFAULT]
my_ip = $api
osapi_compute_workers = 1
compute_driver = container.ContainerDriver
force_config_drive = true
vif_plugging_timeout = 120
default_schedule_zone = nova
[api_database]
connection = $(database nova_api)
[conductor]
workers = 1
[scheduler]
workers = 1
[filter_scheduler]
enabled_filters = ComputeFilter,ServerGroupAntiAffinityFilter,ServerGroupAffinityFilter
[vnc]
enabled = false
[notifications]
notification_format = unversioned
[glance]
region_name = RegionOne
[cinder]
os_region_name = RegionOne
$login
[service_user]
send_service_user_token = true
$login
[neutron]
$login
[placement]
$login
END
# Nova loads drivers only from its own package.
ln -sf /lab/cloud/nova/driver.py /usr/lib/python3/dist-packages/nova/virt/container.py

conf neutron network <<END
[DEFAULT]
core_plugin = ml2
service_plugins = ovn-router
api_workers = 1
rpc_workers = 0
rpc_state_report_workers = 0
[nova]
$login
[ml2]
type_drivers = flat,geneve
tenant_network_types = geneve
mechanism_drivers = ovn
extension_drivers = port_security
[ml2_type_geneve]
vni_ranges = 1:1000
max_header_size = 38
$ovn
dns_servers = $api
# The userspace datapath would take each offloaded segment for a packet that exceeds the MTU.
ovn_emit_need_to_frag = false
# No agent serves it, but each network has its port, as on other clouds.
ovn_metadata_enabled = true
END

conf cinder volumev3 <<END
[DEFAULT]
api_paste_config = /usr/share/cinder-common/api-paste.ini
glance_api_servers = http://$api:9292
default_volume_type = standard
scheduler_driver_init_wait_time = 1
enabled_backends = files-nova,files-az1,files-az2
[backend_defaults]
volume_driver = volume_driver.FileDriver
[files-nova]
backend_availability_zone = nova
[files-az1]
backend_availability_zone = az1
[files-az2]
backend_availability_zone = az2
[nova]
$login
END

conf octavia load-balancer <<END
[api_settings]
enabled_provider_drivers = amphora:HAProxy,ovn:OVN
[driver_agent]
enabled_provider_agents = ovn
$ovn
[controller_worker]
compute_driver = compute_noop_driver
network_driver = allowed_address_pairs_driver
[certificates]
cert_manager = local_cert_manager
[neutron]
# The provider ovn ignores region_name.
endpoint_override = http://$api:9696
$login
[service_auth]
$login
END
# Octavia finds providers only by entry point.
sed -i 's/^amphora = octavia.api.drivers.*/amphora = amphora:Amphora/' \
  /usr/lib/python3/dist-packages/octavia-*-info/entry_points.txt
