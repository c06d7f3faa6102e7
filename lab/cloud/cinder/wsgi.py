"""Loaded at Cinder's first request: starts its other services, and answers once volumes can be placed."""

import contextlib
import subprocess
import time
from pathlib import Path

for name in "scheduler", "volume":
    with Path(f"/state/log/cinder-{name}.log").open("ab") as log:
        program = f"import sys; sys.argv[0] = 'cinder-{name}'; from cinder.cmd.{name} import main; main()"
        subprocess.Popen(["python3", "-c", program], stdout=log, stderr=log)

# ruff: noqa: E402 - these take seconds, which the other services can use too
from cinder.wsgi.wsgi import initialize_application

# isort: split
from cinder import context
from cinder.scheduler.rpcapi import SchedulerAPI
from oslo_config.cfg import CONF
from oslo_messaging import MessagingException


def await_backends() -> None:
    scheduler = SchedulerAPI().client.prepare(timeout=2)
    deadline = time.monotonic() + 600
    while time.monotonic() < deadline:
        with contextlib.suppress(MessagingException):
            if len(scheduler.call(context.get_admin_context(), "get_pools")) == len(CONF.enabled_backends):
                return
        time.sleep(0.5)
    raise TimeoutError("Cinder's backends did not report. See cinder-volume.log.")


application = initialize_application()
await_backends()
