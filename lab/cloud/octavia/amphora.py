"""Octavia's provider `amphora`. It rejects what upstream's does, and leaves the rest to the worker."""

import worker
from octavia_lib.api.drivers.data_models import HealthMonitor, Listener, LoadBalancer, Pool
from octavia_lib.api.drivers.exceptions import UnsupportedOptionError
from octavia_lib.api.drivers.provider_base import ProviderDriver

PROTOCOLS = frozenset({"TCP", "HTTP", "HTTPS", "PROXY", "PROXYV2"})
ALGORITHMS = frozenset({"ROUND_ROBIN", "SOURCE_IP", "LEAST_CONNECTIONS"})
MONITORS = frozenset({"TCP", "HTTP", "HTTPS", "TLS-HELLO"})


def require_supported(value: str, supported: frozenset[str], kind: str) -> None:
    if value and value not in supported:
        message = f"The lab's amphora provider does not support the {kind} {value}"
        raise UnsupportedOptionError(user_fault_string=message, operator_fault_string=message)


class Amphora(ProviderDriver):
    """Fields that a request leaves out are Unset, which is false.

    Without a create_vip_port, the API allocates the VIP with the network driver of upstream's amphorae.
    """

    def accept(self, *_: object, **__: object) -> None:
        worker.wake()

    loadbalancer_update = loadbalancer_delete = listener_delete = pool_delete = accept
    member_create = member_update = member_batch_update = member_delete = accept
    health_monitor_update = health_monitor_delete = accept

    def loadbalancer_create(self, loadbalancer: LoadBalancer) -> None:
        for listener in loadbalancer.listeners or []:
            self.listener_create(listener)
        for pool in loadbalancer.pools or []:
            self.pool_create(pool)
            if pool.healthmonitor:
                self.health_monitor_create(pool.healthmonitor)
        self.accept()

    def listener_create(self, listener: Listener) -> None:
        require_supported(listener.protocol, PROTOCOLS, "protocol")
        self.accept()

    def listener_update(self, old_listener: Listener, new_listener: Listener) -> None:
        self.listener_create(new_listener)

    def pool_create(self, pool: Pool) -> None:
        require_supported(pool.protocol, PROTOCOLS, "protocol")
        require_supported(pool.lb_algorithm, ALGORITHMS, "algorithm")
        self.accept()

    def pool_update(self, old_pool: Pool, new_pool: Pool) -> None:
        self.pool_create(new_pool)

    def health_monitor_create(self, healthmonitor: HealthMonitor) -> None:
        require_supported(healthmonitor.type, MONITORS, "health monitor type")
        self.accept()
