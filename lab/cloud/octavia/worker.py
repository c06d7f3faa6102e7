"""Makes each `amphora` load balancer what Octavia's database says, and writes its status back.

A provider is called before the API commits, so it only wakes this worker, which then watches the database.
"""

import threading
import time
from collections.abc import Iterator
from typing import Any

from haproxy import HAProxy, in_service
from octavia.api.drivers.driver_agent.driver_updater import DriverUpdater
from octavia.common.data_models import LoadBalancer
from octavia.db import api as database
from octavia.db import models
from octavia.db.repositories import LoadBalancerRepository
from oslo_log import log
from plug import Plug

LOG = log.getLogger(__name__)
COMMIT_SECONDS = 30  # how long after a call its change may still appear
HEALTH_SECONDS = 3
MEMBER_STATUS = {"UP": "ONLINE", "DOWN": "ERROR", "DRAIN": "DRAINING", "no": "NO_MONITOR"}

woken = threading.Event()
known: dict[str, LoadBalancer] = {}  # as last applied
reported: dict[str, dict[str, str]] = {}


def wake() -> None:
    woken.set()


def parts(balancer: LoadBalancer) -> Iterator[tuple[str, Any, bool]]:
    """Each object with its kind, and whether it is being deleted, alone or with its parent."""
    all_go = balancer.provisioning_status == "PENDING_DELETE"
    yield "loadbalancers", balancer, all_go
    for listener in balancer.listeners:
        yield "listeners", listener, all_go or listener.provisioning_status == "PENDING_DELETE"
    for pool in balancer.pools:
        pool_goes = all_go or pool.provisioning_status == "PENDING_DELETE"
        yield "pools", pool, pool_goes
        for kind, children in ("members", pool.members), ("healthmonitors", filter(None, [pool.health_monitor])):
            for child in children:
                yield kind, child, pool_goes or child.provisioning_status == "PENDING_DELETE"


def compute_operating_statuses(balancer: LoadBalancer) -> dict[str, str]:
    states = HAProxy(balancer, get_netns(balancer)).read_member_states()
    statuses = {part.id: "ONLINE" if in_service(part) else "OFFLINE" for _, part, _ in parts(balancer)}
    for pool in filter(in_service, balancer.pools):
        members = list(filter(in_service, pool.members))
        for member in members:
            statuses[member.id] = MEMBER_STATUS.get(states.get(member.id, "absent").split()[0], "OFFLINE")
        if failed := sum(statuses[member.id] == "ERROR" for member in members):
            statuses[pool.id] = statuses[balancer.id] = "ERROR" if failed == len(members) else "DEGRADED"
    return statuses


def get_netns(balancer: LoadBalancer) -> str:
    return f"balancer-{balancer.id}"


def report(records: list[tuple[str, dict[str, str]]]) -> None:
    update: dict[str, list[dict[str, str]]] = {}
    for kind, record in records:
        update.setdefault(kind, []).append(record)
    result = DriverUpdater().update_loadbalancer_status(update)
    if "fault_string" in result:
        raise RuntimeError(result)


def provision(balancer: LoadBalancer) -> None:
    netns = get_netns(balancer)
    known.pop(balancer.id, None)
    reported.pop(balancer.id, None)
    try:
        if balancer.provisioning_status == "PENDING_DELETE":
            HAProxy(balancer, netns).remove()
            Plug(balancer, netns).remove()
        else:
            Plug(balancer, netns).apply()
            HAProxy(balancer, netns).apply()
            known[balancer.id] = balancer
            report_health(balancer)
        outcome = {True: "DELETED", False: "ACTIVE"}
    except Exception:
        LOG.exception("Could not provision %s", balancer.id)
        outcome = {True: "ERROR", False: "ERROR"}
    report([(kind, {"id": part.id, "provisioning_status": outcome[goes]}) for kind, part, goes in parts(balancer)])


def report_health(balancer: LoadBalancer) -> None:
    statuses = compute_operating_statuses(balancer)
    if statuses != reported.get(balancer.id):
        kept = [(kind, part) for kind, part, goes in parts(balancer) if not goes]
        report([(kind, {"id": part.id, "operating_status": statuses[part.id]}) for kind, part in kept])
        reported[balancer.id] = statuses


def provision_pending() -> None:
    is_pending = models.LoadBalancer.provisioning_status.like("PENDING%")
    with database.session().begin() as session:
        rows = session.query(models.LoadBalancer.id).filter(is_pending).filter_by(provider="amphora").all()
        balancers = [LoadBalancerRepository().get(session, id=row.id) for row in rows]
    for balancer in balancers:
        provision(balancer)


def run() -> None:
    watch_until = 0.0
    while True:
        watching = time.monotonic() < watch_until
        if woken.wait(0.3 if watching else HEALTH_SECONDS if known else None):
            woken.clear()
            watch_until = time.monotonic() + COMMIT_SECONDS
        try:
            provision_pending()
            for balancer in known.values():
                report_health(balancer)
        except Exception:
            LOG.exception("The worker failed, and will try again")
