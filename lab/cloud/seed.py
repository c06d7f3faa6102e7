"""What an operator sets up once. seed.sh runs `identity`, then `resources`."""

import sys

import openstack
from openstack.connection import Connection

API = "203.0.113.1"
CATALOG = [
    ("glance", "image", 9292, ""),
    ("placement", "placement", 8778, ""),
    ("nova", "compute", 8774, "/v2.1"),
    ("neutron", "network", 9696, ""),
    ("cinderv3", "volumev3", 8776, "/v3/%(project_id)s"),
    ("octavia", "load-balancer", 9876, ""),
]
TLS_PORT_OFFSET = 10000  # as in tls.sh
USERS = [
    ("demo", "demo", ["member"]),
    ("reader", "demo", ["reader"]),
    ("other", "other", ["member"]),
]
FLAVORS = [("m1.small", 2048, 20), ("m1.medium", 4096, 20), ("m1.diskless", 2048, 0)]
IMAGES = {
    "debian-13": {},
    "debian-13-no-console": {"console_log": "none"},
    "debian-12-vm": {"virtual_machine": "debian-12"},
    "debian-13-vm": {"virtual_machine": "debian-13"},
}


def identity(cloud: Connection) -> None:
    keystone = cloud.identity

    def add_endpoints(service_id: str, region: str, url: str) -> None:
        for interface in "public", "internal":
            keystone.create_endpoint(service_id=service_id, interface=interface, region_id=region, url=url)

    keystone.create_region(id="RegionTls")
    add_endpoints(keystone.find_service("keystone").id, "RegionTls", f"https://{API}:{5001 + TLS_PORT_OFFSET}/v3")
    for name, kind, port, path in CATALOG:
        service = keystone.create_service(name=name, type=kind)
        add_endpoints(service.id, "RegionOne", f"http://{API}:{port}{path}")
        add_endpoints(service.id, "RegionTls", f"https://{API}:{port + TLS_PORT_OFFSET}{path}")

    # The services log in as admin, and only this role may change a port's binding profile.
    admin = keystone.find_project("admin"), keystone.find_user("admin")
    keystone.assign_project_role_to_user(*admin, keystone.find_role("service"))
    projects = {name: keystone.create_project(name=name, domain_id="default") for name in ("demo", "other")}
    for name, project, roles in USERS:
        user = keystone.create_user(name=name, password=name, domain_id="default")
        for role in roles:
            keystone.assign_project_role_to_user(projects[project], user, keystone.find_role(role))


def create_flat_network(cloud: Connection, name: str, prefix: str, *, external: bool) -> None:
    network = cloud.network.create_network(
        name=name,
        is_router_external=external,
        is_shared=not external,
        provider_network_type="flat",
        provider_physical_network=name,
    )
    cloud.network.create_subnet(
        name=name,
        network_id=network.id,
        ip_version=4,
        cidr=f"{prefix}.0/24",
        gateway_ip=f"{prefix}.1",
        is_dhcp_enabled=not external,
        allocation_pools=[{"start": f"{prefix}.10", "end": f"{prefix}.250"}],
    )


def create_image(cloud: Connection, name: str, extra: dict[str, str]) -> None:
    properties = {
        "name": name,
        "visibility": "public",
        "disk_format": "raw",
        "container_format": "bare",
        "os_distro": "debian",
        "os_shutdown_timeout": "0",  # makes `server stop` a power cut
    }
    image = cloud.image.post("/images", json=properties | extra, raise_exc=True).json()
    cloud.image.put(  # a stub: the driver boots the node image, whatever Glance holds
        f"/images/{image['id']}/file",
        data=bytes(1024),
        headers={"Content-Type": "application/octet-stream"},
        raise_exc=True,
    )


def resources(cloud: Connection) -> None:
    create_flat_network(cloud, "public", "203.0.113", external=True)
    create_flat_network(cloud, "provider", "198.51.100", external=False)
    for name, memory, disk in FLAVORS:
        cloud.compute.create_flavor(name=name, vcpus=2, ram=memory, disk=disk)
    for name, extra in IMAGES.items():
        create_image(cloud, name, extra)


if __name__ == "__main__":
    step = {"identity": identity, "resources": resources}[sys.argv[1]]
    step(openstack.connect(cloud="admin"))
