"""Connects a network namespace to a Neutron port, for Nova's driver and for Octavia's."""

import subprocess
from pathlib import Path


def run(*command: str | Path, check: bool = True) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if check and result.returncode:
        raise RuntimeError(f"{command}: {result.stderr}")


def run_ip(arguments: str, check: bool = True) -> None:
    run("ip", *arguments.split(), check=check)


def get_tap_name(port_id: str) -> str:
    return f"tap{port_id[:11]}"


def attach_tap(port_id: str) -> None:
    tap = get_tap_name(port_id)
    run("ovs-vsctl", "add-port", "br-int", tap, "--", "set", "interface", tap, f"external_ids:iface-id={port_id}")


def plug_port(port_id: str, mac: str, mtu: int, netns: str, interface: str) -> None:
    """Creates `interface` in `netns`, with its peer on OVN's integration bridge."""
    tap = get_tap_name(port_id)
    run_ip(f"link add {tap} mtu {mtu} up type veth peer {interface} address {mac} mtu {mtu} netns {netns}")
    attach_tap(port_id)


def unplug_port(port_id: str) -> None:
    tap = get_tap_name(port_id)
    run("ovs-vsctl", "--if-exists", "del-port", tap)
    run_ip(f"link delete {tap}", check=False)
