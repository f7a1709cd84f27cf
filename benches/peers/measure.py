"""Timing one tool through each case, and checking what it installed."""

import os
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

FIRST, COLD, WARM, AGAIN, NOTHING, OUTDATED = CASES = (
    "First, no lock",
    "Locked, empty cache",
    "Locked, warm cache",
    "Once more",
    "Nothing to do",
    "Outdated",
)
# What skillpm is held against, on the same files.
SERVER, COPY, STATUS = "The server alone", "cp -r", "git status"
# A case that takes a few milliseconds is run this often in each round.
REPEATS = 5


@dataclass
class Result:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    # The size of each of the server's answers, by case.
    answers: dict[str, list[int]] = field(default_factory=dict)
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


def time_plain_tools(folder: Path, copy: Path, home: dict[str, str], result: Result) -> None:
    """Copies the installed files, commits the copy, and asks git whether it has changed."""
    os.sync()
    result.seconds[COPY].append(timed(["cp", "-r", str(folder), str(copy)], folder, home))
    # Git hashes each file again that is from the same second as its index.
    time.sleep(1.1)
    git = "git -c user.name=Bench -c user.email=bench@example.com -c maintenance.auto=false".split()
    for step in "init -q", "add -A --force", "commit -q -m Skills", "status":
        timed(git + step.split(), copy, home)
    os.sync()
    result.seconds[STATUS] += [timed(["git", "status"], copy, home) for _ in range(REPEATS)]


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
            server.answers.clear()
            server.requests.clear()
            for command in commands:
                seconds += timed(meter + command, where, home)
                if weigh:
                    result.memory = max(result.memory, int((scratch / "memory").read_text()))
            if not weigh:
                result.seconds[case].append(seconds)
            result.answers[case] = list(server.answers)

        homes = [
            new_home(scratch / f"home{n}", server.authority, os.environ["PATH"]) for n in (1, 2)
        ]
        original = project("original", tool.files)
        run(FIRST, tool.first, original, homes[0])
        committed = {file: (original / file).read_text() for file in [*tool.files, tool.lock]}
        cold, warm = project("cold", committed), project("warm", committed)
        run(COLD, [tool.locked], cold, homes[1])
        if tool.name == "skillpm" and not weigh:
            result.seconds[SERVER].append(server.time_again())
        run(WARM, [tool.locked], warm, homes[1])
        result.wrong_files.update(workload.wrong_files(warm / tool.folder))
        if tool.name == "skillpm" and not weigh:
            time_plain_tools(warm / tool.folder, scratch / "copy", homes[1], result)
        run(AGAIN, [tool.again or tool.locked], warm, homes[1])
        is_quick = not weigh and result.seconds[AGAIN][-1] < 1
        for _ in range(REPEATS if is_quick else 1):
            run(NOTHING, [tool.again or tool.locked], warm, homes[1])
        if tool.outdated:
            run(OUTDATED, [tool.outdated], warm, homes[1])
        for where in original, cold, warm:
            result.wrong_files.update(workload.wrong_files(where / tool.folder))


def measure(tool: Tool, workload: Workload, server: Server, rounds: int) -> Result:
    result = Result()
    for index in range(rounds + 1):
        print(f"{tool.name}: round {index} of {rounds}", file=sys.stderr)
        run_round(tool, workload, server, result, weigh=index == 0)
    return result
