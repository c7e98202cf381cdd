"""Stands in for OpenNebula's monitor agent.  Run as: monitord-client HOST_ID HOST_NAME"""
import os
import select
import signal
import subprocess
import sys
import time
import xmlrpc.client
from pathlib import Path

from lab.layout import ENDPOINT

PID_FILE = Path("/var/tmp/one_db/.monitor_client.pid")
PROBES = Path("/var/tmp/one/im/kvm-probes.d/host/system")
SYSTEM_PERIOD = 600


def run_probes(host_id: str, name: str) -> tuple[bool, str]:
    """One at a time, in name order, without a timeout; the first failure is the result."""
    output = ""
    for probe in sorted(path for path in PROBES.glob("*") if os.access(path, os.X_OK)):
        result = subprocess.run([probe, "kvm", host_id, name], capture_output=True, text=True,
                                input=f"<MONITOR_CONFIGURATION><HOST_ID>{host_id}</HOST_ID>"
                                      "</MONITOR_CONFIGURATION>", errors="replace")
        if result.returncode:
            return False, result.stderr
        output += result.stdout
    return True, output


def main() -> None:
    host_id, name = sys.argv[1:]
    # Each signal leaves a byte, and each byte is one more pass.
    wakes, wake = os.pipe()
    signal.signal(signal.SIGUSR1, lambda *_: os.write(wake, b"s"))
    PID_FILE.parent.mkdir(exist_ok=True)
    PID_FILE.write_text(str(os.getpid()))
    due = 0.0
    while PID_FILE.read_text() == str(os.getpid()):
        monitord = xmlrpc.client.ServerProxy(ENDPOINT)
        try:
            if time.monotonic() > due:
                monitord.lab.system(int(host_id), *run_probes(host_id, name))
                due = time.monotonic() + SYSTEM_PERIOD
            monitord.lab.domains(int(host_id), time.monotonic(),
                                 [path.stem for path in Path("/run/libvirt/qemu").glob("*.pid")])
        except (OSError, xmlrpc.client.Error):
            pass
        if select.select([wakes], [], [], 0.5)[0]:
            os.read(wakes, 1)
            due = 0
