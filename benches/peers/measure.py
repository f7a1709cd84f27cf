"""Timing one tool through each case, and checking what it installed."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from server import Server
from tools import Command, Tool, new_home
from workload import Workload

FIRST, COLD, WARM, NOTHING, OUTDATED = CASES = (
    "First, no lock",
    "Locked, empty cache",
    "Locked, warm cache",
    "Nothing to do",
    "Outdated",
)


@dataclass
class Result:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    copy_seconds: list[float] = field(default_factory=list)
    # The size of each answer with an empty cache.
    answers: list[int] = field(default_factory=list)
    # Of the hungriest process in any case, in KiB.
    memory: int = 0
    wrong_files: set[str] = field(default_factory=set)

    def median(self, case: str) -> float | None:
        return statistics.median(self.seconds[case]) if self.seconds[case] else None


def timed(command: Command, project: Path, environment: dict[str, str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(
        command, cwd=project, env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode != 0:
        sys.exit(f"`{' '.join(command)}` failed:\n{(done.stdout + done.stderr).decode()}")
    return time.perf_counter() - started


def run_round(tool: Tool, workload: Workload, server: Server, result: Result, weigh: bool) -> None:
    """Goes through every case once: weighing memory, which slows a run, or else timing."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def project(name: str, files: dict[str, str]) -> Path:
            (scratch / name).mkdir()
            for file, content in files.items():
                (scratch / name / file).write_text(content)
            return scratch / name

        def run(case: str, commands: list[Command], where: Path, home: dict[str, str]) -> None:
            meter = ["time", "--format=%M", f"--output={scratch / 'memory'}"] if weigh else []
            seconds = 0.0
            # So that no case pays for flushing what the last one wrote.
            os.sync()
            for command in commands:
                seconds += timed(meter + command, where, home)
                if weigh:
                    result.memory = max(result.memory, int((scratch / "memory").read_text()))
            if not weigh:
                result.seconds[case].append(seconds)
            result.wrong_files.update(workload.wrong_files(where / tool.folder))

        homes = [
            new_home(scratch / f"home{n}", server.authority, os.environ["PATH"]) for n in (1, 2)
        ]
        original = project("original", tool.files)
        run(FIRST, tool.first, original, homes[0])
        committed = {file: (original / file).read_text() for file in [*tool.files, tool.lock]}
        server.answers.clear()
        run(COLD, [tool.locked], project("cold", committed), homes[1])
        result.answers = list(server.answers)
        warm = project("warm", committed)
        run(WARM, [tool.locked], warm, homes[1])
        os.sync()
        result.copy_seconds.append(timed(["cp", "-r", tool.folder, "../copy"], warm, homes[1]))
        shutil.rmtree(scratch / "copy")
        run(NOTHING, [tool.again or tool.locked], warm, homes[1])
        if tool.outdated:
            run(OUTDATED, [tool.outdated], warm, homes[1])


def measure(tool: Tool, workload: Workload, server: Server, rounds: int) -> Result:
    result = Result()
    for index in range(rounds + 1):
        print(f"{tool.name}: round {index} of {rounds}", file=sys.stderr)
        run_round(tool, workload, server, result, weigh=index == 0)
    return result
