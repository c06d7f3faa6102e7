"""Runs a compute service for each zone. They fork from one process, which pays for the imports once."""

import importlib
import os
import sys
from pathlib import Path

from nova.cmd import compute  # first, because it patches the standard library for eventlet

# isort: split
import eventlet.hubs
from nova import objects

objects.register_all()
importlib.import_module("nova.compute.manager")

host = next((name for name in ("cloud-az1", "cloud-az2") if os.fork() == 0), "cloud")
eventlet.hubs.use_hub()  # an event loop of its own
settings = Path(f"/run/nova-{host}.conf")
state_path = Path("/state/nova", host)  # for its compute_id
state_path.mkdir()
settings.write_text(f"[DEFAULT]\nhost = {host}\nstate_path = {state_path}\n")
sys.argv = ["nova-compute", "--config-file", "/etc/nova/nova.conf", "--config-file", str(settings)]
compute.main()
