"""Loaded at Octavia's first request: its real API, the agent of the provider `ovn`, and the worker of `amphora`."""

import subprocess
import threading
from pathlib import Path

import worker
from octavia.api.app import setup_app

CONFIGURATION = ["--config-file", "/etc/octavia/octavia.conf"]

Path("/run/octavia").mkdir(exist_ok=True)  # for the agent's sockets
with Path("/state/log/octavia-driver-agent.log").open("ab") as log:
    subprocess.Popen(["octavia-driver-agent", *CONFIGURATION], stdout=log, stderr=log)

application = setup_app(argv=["octavia-api", *CONFIGURATION])
threading.Thread(target=worker.run, daemon=True).start()
