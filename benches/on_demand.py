"""`serve --on-demand`: its first search among 2,000 skills, and how often it finds the right one.

    python3 benches/on_demand.py [--binary PATH] [--catalog CLONE_OF_NVIDIA_SKILLS]

It fails if the first search takes 0.3 s, the server takes 60 MiB, or it adds 2,000 characters to a
prompt. It reads the peak memory from /proc, so it needs Linux.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SKILLS = 2000
ROUNDS = 11


class Server:
    """One conversation with the server, in bare JSON-RPC."""

    def __init__(self, binary: Path, project: Path) -> None:
        command = [str(binary), "serve", "--on-demand"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, cwd=project, stdin=pipe, stdout=pipe, text=True)
        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        instructions = self.ask("initialize", hello)["instructions"]
        self.send({"method": "notifications/initialized"})
        self.prompt = instructions + json.dumps(self.ask("tools/list", {})["tools"])

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method: str, params: dict[str, Any]) -> Any:
        self.send({"id": 1, "method": method, "params": params})
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())["result"]

    def search(self, query: str) -> list[str]:
        result = self.ask("tools/call", {"name": "skill_search", "arguments": {"query": query}})
        return [line[2:].split(":")[0] for line in result["content"][0]["text"].splitlines()]

    def finish(self) -> float:
        """Ends the server, and gives its peak memory in MiB."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.process.communicate()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


def install(binary: Path, project: Path, location: str) -> Path:
    project.mkdir()
    source = f"{location}, include = ['*'], on-demand = true"
    manifest = f"[project]\nhosts = ['claude-code']\n[sources]\nall = {{ {source} }}\n"
    (project / "skills.toml").write_text(manifest)
    subprocess.run([binary, "sync", "-q"], cwd=project, check=True, stdout=subprocess.DEVNULL)
    return project


def is_fast(binary: Path, scratch: Path) -> bool:
    """Each generated skill has a description of 60 words and a body of 12 kB."""
    words = (HERE.parent / "docs/sources.md").read_text().split()
    words, chance = [word for word in words if word.isalpha()], random.Random(1)
    body = "Read the request, follow each step in order, and check the result.\n" * 180
    for number in range(SKILLS):
        folder = scratch / f"source/skill-{number}"
        folder.mkdir(parents=True)
        about = f"Handles topic{number}. " + " ".join(chance.choices(words, k=58))
        header = f"name: {folder.name}\ndescription: {about}\nversion: 1.0.0\n"
        (folder / "SKILL.md").write_text(f"---\n{header}---\n{body}")
    project = install(binary, scratch / "generated", "path = '../source'")
    times, peaks = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        server = Server(binary, project)
        assert server.search("Help me with handling topic1234")[0] == "skill-1234"
        times.append(time.perf_counter() - start)
        peaks.append(server.finish())
    seconds, peak, prompt = statistics.median(times), max(peaks), len(server.prompt)
    print(f"{SKILLS} skills: first search after {seconds * 1000:.0f} ms, in {peak:.0f} MiB")
    print(f"instructions and tools: {prompt} characters")
    return seconds < 0.3 and peak < 60 and prompt < 2000


def report_hits(binary: Path, scratch: Path, catalog: Path) -> None:
    location = f"git = '{catalog.resolve().as_uri()}', subdir = 'skills'"
    server = Server(binary, install(binary, scratch / "catalog", location))
    lines = (HERE / "on_demand_tasks.tsv").read_text().splitlines()
    tasks = [line.split("\t") for line in lines if not line.startswith("#")]
    first = among_five = 0
    for skill, task in tasks:
        found = server.search(task)[:5]
        first += found[0] == skill
        among_five += skill in found
        if skill not in found:
            print(f"missed {skill}: {task}")
    server.finish()
    print(f"of {len(tasks)} tasks: {first} first, {among_five} in the first five")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/skillpm")
    parser.add_argument("--catalog", type=Path, help="measure hits on this clone, and not speed")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HOME=scratch, SKILLPM_CACHE_DIR=f"{scratch}/cache")
        if args.catalog:
            report_hits(args.binary.resolve(), Path(scratch), args.catalog)
        elif not is_fast(args.binary.resolve(), Path(scratch)):
            sys.exit("a limit was passed")


if __name__ == "__main__":
    main()
