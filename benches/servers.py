#!/usr/bin/env python3
"""Times `add` and `remove` of 50 and of 500 local skills that each bring an MCP server."""

import argparse
import os
import resource
import subprocess
import tempfile
from pathlib import Path

HOSTS = '["claude-code", "codex", "vscode"]'


def cpu_seconds(command: list[str], project: Path) -> float:
    home = {"HOME": str(project.parent), "PATH": os.environ["PATH"], "TOKEN": "set"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run(command, cwd=project, env=home, check=True, capture_output=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def measure(program: str, count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        project, names = Path(scratch, "project"), [f"skill-{index}" for index in range(count)]
        for name in names:
            server = f"{{ server_name: {name}, url: 'https://example.com', headers: {{ K: TOKEN }} }}"
            (project / "source" / name).mkdir(parents=True)
            text = f"---\nname: {name}\ndescription: Does its work.\nmcp: {server}\n---\n"
            (project / "source" / name / "SKILL.md").write_text(text)
        (project / "skills.toml").write_text(f"[project]\nhosts = {HOSTS}\n")
        added = cpu_seconds([program, "add", "./source", "--all", "--yes"], project)
        assert (project / ".mcp.json").read_text().count("example.com") == count
        return added, cpu_seconds([program, "remove", *names], project)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skillpm", default="target/release/skillpm", help="the binary to time")
    program = os.path.abspath(parser.parse_args().skillpm)
    print("| Skills with a server | `add`, user CPU | `remove`, user CPU |\n|---|---|---|")
    for count in 50, 500:
        rounds = [measure(program, count) for _ in range(3)]
        medians = (sorted(times)[1] for times in zip(*rounds))
        print(f"| {count} |", *(f"{seconds * 1000:.0f} ms |" for seconds in medians))


if __name__ == "__main__":
    main()
