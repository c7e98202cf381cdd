"""The hook manager: asynchronous, unordered, and without a queue."""
import base64
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from lab import faults
from lab.node import sh
from lab.standins.oned.objects import Vm
from lab.standins.oned.template import Template


class HookManager:
    def __init__(self) -> None:
        self.hooks: dict[int, Template] = {}
        self.pool = ThreadPoolExecutor(10)
        self.jobs: list[Future[None]] = []

    def is_idle(self) -> bool:
        return all(job.done() for job in self.jobs)

    def announce(self, vm: Vm) -> None:
        self.jobs = [job for job in self.jobs if not job.done()] + [
            self.pool.submit(self.run, hook, base64.b64encode(vm.xml().encode()).decode())
            for hook in self.hooks.values()
            if (hook.get("STATE"), hook.get("LCM_STATE")) == (vm.state.name, vm.lcm_state.name)]

    def run(self, hook: Template, encoded: str) -> None:
        command = Path("/var/lib/one/remotes/hooks") / hook.get("COMMAND")
        arguments = hook.get("ARGUMENTS").replace("$TEMPLATE", encoded)
        by_stdin = hook.get("ARGUMENTS_STDIN").lower() == "yes"
        time.sleep(2 if faults.get("frontend", "late-state") else 0)
        for _ in faults.runs_of("state"):
            result = sh(command, *([] if by_stdin else arguments.split()), check=False, timeout=3600,
                        stdin=arguments if by_stdin else "")
            print(f"hook {hook.get('NAME')} exited {result.returncode}\n{result.stderr}", flush=True)
