"""Jobs as processes on this machine."""

import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from runner.clusters.cluster import JobOutput, Say
from runner.clusters.service import Job, Service
from runner.runtime.fencing import confirm_leases
from runner.runtime.processes import ProcessId, job_process, python_module
from runner.runtime.threads import interruptible


class LocalJobs:
    def __init__(self, home: Path) -> None:
        self._jobs = home / "jobs"
        self.server: str | None = f"{socket.gethostname()}:{home}"

    def replicas(self, service: Service) -> dict[str, str]:
        return {}

    def scheduled_replicas(self, service: Service) -> int:
        return service.replicas

    def run_job(self, job: Job, on_line: Say) -> int:
        with job_process(job.module) as process:
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                print(job.spec, file=process.stdin, flush=True)
            for line in interruptible(process.stdout):
                on_line(str(line).rstrip("\n"))
            return process.wait()

    def start_job(self, job: Job) -> None:
        self.remove_job(job)
        folder = self._jobs / job.name
        folder.mkdir(parents=True)
        (folder / "spec.json").write_text(job.spec, encoding="utf-8")
        with (folder / "job.log").open("w") as log:
            process = subprocess.Popen(
                python_module(job.module, str(folder / "spec.json")),
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        ProcessId.of(process.pid).save(folder / "job.pid")
        threading.Thread(target=process.wait, daemon=True).start()

    def job_output(self, job: Job) -> JobOutput:
        process, log = ProcessId.load(self._jobs / job.name / "job.pid"), self._jobs / job.name / "job.log"
        running = process is not None and process.alive()
        with suppress(FileNotFoundError):
            return JobOutput(log.read_text("utf-8", "replace").split("\n")[:-1], running)
        return JobOutput([], False, f"{job.name} is gone.")

    def remove_job(self, job: Job) -> None:
        process = ProcessId.load(self._jobs / job.name / "job.pid")
        confirm_leases()
        if process:
            process.stop()
        shutil.rmtree(self._jobs / job.name, ignore_errors=True)
