"""The HAProxy that carries one load balancer's traffic."""

import contextlib
import csv
import os
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from octavia.common.data_models import HealthMonitor, Listener, LoadBalancer, Member, Pool

BALANCE = {"ROUND_ROBIN": "roundrobin", "LEAST_CONNECTIONS": "leastconn", "SOURCE_IP": "source"}
SEND_PROXY = {"PROXY": "send-proxy", "PROXYV2": "send-proxy-v2"}


def in_service(part: LoadBalancer | Listener | Pool | Member | HealthMonitor | None) -> bool:
    return part is not None and part.enabled and part.provisioning_status not in ("PENDING_DELETE", "DELETED")


def render_monitor(monitor: HealthMonitor) -> Iterator[str]:
    yield f"timeout check {monitor.timeout}s"
    yield f"default-server check inter {monitor.delay}s fall {monitor.fall_threshold} rise {monitor.rise_threshold}"
    if monitor.type == "HTTPS":
        yield "default-server check-ssl verify none"
    if monitor.type == "TLS-HELLO":
        yield "option ssl-hello-chk"
    if monitor.type in ("HTTP", "HTTPS"):
        path = monitor.url_path.replace("'", "%27")
        yield f"option httpchk {monitor.http_method} '{path}'"
        yield f"http-check expect status {monitor.expected_codes.replace(' ', '')}"


def render_pool(pool: Pool) -> Iterator[str]:
    yield f"balance {BALANCE[pool.lb_algorithm]}"
    if in_service(pool.health_monitor):
        yield from render_monitor(pool.health_monitor)
    for member in filter(in_service, pool.members):
        options = [
            f"weight {member.weight}",
            member.backup and "backup",
            member.monitor_address and f"addr {member.monitor_address}",
            member.monitor_port and f"port {member.monitor_port}",
            SEND_PROXY.get(pool.protocol),
        ]
        yield f"server {member.id} {member.ip_address}:{member.protocol_port} {' '.join(filter(None, options))}"


def render_listener(balancer: LoadBalancer, listener: Listener) -> Iterator[str]:
    yield f"listen {listener.id}"
    yield f"bind {balancer.vip.ip_address}:{listener.protocol_port}"
    yield from ("retries 3", "option redispatch")
    yield f"timeout client {listener.timeout_client_data}"
    yield f"timeout connect {listener.timeout_member_connect}"
    yield f"timeout server {listener.timeout_member_data}"
    for pool in filter(in_service, balancer.pools):
        if pool.id == listener.default_pool_id:
            yield from render_pool(pool)


class HAProxy:
    def __init__(self, balancer: LoadBalancer, netns: str) -> None:
        self.balancer = balancer
        self.netns = netns
        self.directory = Path("/run/balancers", balancer.id)
        self.pid_file = self.directory / "pid"
        self.socket = self.directory / "socket"

    def apply(self) -> None:
        listeners = list(filter(in_service, self.balancer.listeners)) if self.balancer.enabled else []
        if not listeners:
            self.remove()
            return
        lines = ["global", "nbthread 1", "maxconn 400", f"stats socket {self.socket}"]
        for listener in listeners:
            lines += render_listener(self.balancer, listener)
        self.directory.mkdir(parents=True, exist_ok=True)
        settings = self.directory / "haproxy.cfg"
        settings.write_text("\n".join(lines) + "\n")
        # The old process finishes the connections that it has.
        takeover = ["-sf", self.pid_file.read_text().strip()] if self.pid_file.exists() else []
        command = ["haproxy", "-D", "-f", settings, "-p", self.pid_file, *takeover]
        subprocess.run(["ip", "netns", "exec", self.netns, *command], check=True)

    def remove(self) -> None:
        found = subprocess.run(["ip", "netns", "pids", self.netns], capture_output=True, text=True, check=False)
        for pid in found.stdout.split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        shutil.rmtree(self.directory, ignore_errors=True)

    def read_member_states(self) -> dict[str, str]:
        """HAProxy's word for each member, by id: UP, DOWN, no check and so on."""
        if not self.socket.exists():
            return {}
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(10)
            connection.connect(str(self.socket))
            connection.sendall(b"show stat\n")
            with connection.makefile() as reply:
                return {row["svname"]: row["status"] for row in csv.DictReader(reply)}
