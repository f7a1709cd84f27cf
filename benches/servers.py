#!/usr/bin/env python3
"""Times real MCP servers from their start to their answer to `initialize`.

Each is started from its locked tree, as a host's entry does, and through a warm `npx` or `uvx` at
the same exact version. It needs npm, uv and their registries, and fails if a tree is the slower.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SERVERS = {
    "memory": ["npx", "-y", "@modelcontextprotocol/server-memory"],
    "playwright": ["npx", "-y", "@playwright/mcp"],
    "time": ["uvx", "mcp-server-time"],
}
CLIENT = {"name": "bench", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}
REQUEST = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}) + "\n"


def time_to_answer(command: list[str], project: Path, environment: dict[str, str]) -> float:
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        with subprocess.Popen(
            command,
            cwd=project,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as server:
            assert server.stdin and server.stdout
            server.stdin.write(REQUEST)
            server.stdin.flush()
            answer = server.stdout.readline()
            seconds = time.perf_counter() - started
        if '"serverInfo"' not in answer:
            log.seek(0)
            sys.exit(f"`{' '.join(command)}` did not answer:\n{answer}{log.read()}")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skillpm", default="target/release/skillpm")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    skillpm = os.path.abspath(options.skillpm)
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        project.mkdir()
        caches = ("SKILLPM_CACHE_DIR", "npm_config_cache", "UV_CACHE_DIR")
        environment = os.environ | {name: str(Path(scratch, name)) for name in caches}
        tables = (
            f'[mcp.{name}]\ncommand = "{command}"\nargs = {json.dumps(args)}\n'
            for name, (command, *args) in SERVERS.items()
        )
        manifest = '[project]\nhosts = ["claude-code"]\n' + "".join(tables)
        (project / "skills.toml").write_text(manifest)
        subprocess.run([skillpm, "sync", "--servers"], cwd=project, env=environment, check=True)

        print(f"| Medians of {options.rounds} | From its tree | Through its runner | Ratio |")
        print("|---|---|---|---|")
        for entry in json.loads((project / ".mcp.json").read_text())["mcpServers"].values():
            runner = entry["args"][entry["args"].index("--") + 1 :]
            rounds = [
                [
                    time_to_answer(command, project, environment)
                    for command in ([skillpm, *entry["args"]], runner)
                ]
                for _ in range(options.rounds + 1)
            ]
            # The first round warms the runner.
            ours, theirs = (statistics.median(times) for times in zip(*rounds[1:], strict=True))
            ratios.append(theirs / ours)
            times = f"{ours * 1000:.0f} ms | {theirs * 1000:.0f} ms"
            print(f"| `{' '.join(runner)}` | {times} | {ratios[-1]:.1f}× |")
    return int(min(ratios) <= 1)


if __name__ == "__main__":
    sys.exit(main())
