"""Whether ten times the skills, servers or dependencies cost about ten times the work."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import workload
from server import Server
from tools import new_home

HOSTS = '["claude-code", "codex", "vscode"]'


@dataclass
class Shape:
    """`usual` skills, each with the `frontmatter` for its index and the count."""

    name: str
    usual: int
    frontmatter: Callable[[int, int], str]
    # The first skill brings all the others in.
    has_one_root: bool = False


def with_server(index: int, _: int) -> str:
    return f"mcp: {{ server_name: s{index}, url: 'https://example.com', headers: {{ K: TOKEN }} }}"


def in_chain(index: int, count: int) -> str:
    return f"requires: [s{index + 1}]" if index + 1 < count else ""


def under_one(index: int, count: int) -> str:
    return "" if index else f"requires: [{', '.join(f's{n}' for n in range(1, count))}]"


SHAPES = [
    Shape("skills", 200, lambda _index, _count: ""),
    Shape("skills with a server", 50, with_server),
    Shape("dependencies in a chain", 100, in_chain, has_one_root=True),
    Shape("dependencies of one skill", 100, under_one, has_one_root=True),
]
COMMANDS = ["add", "sync", "outdated", "update", "tree", "audit", "doctor", "remove"]


def cpu_seconds(command: list[str], project: Path, environment: dict[str, str]) -> float:
    """User and system time, with that of the programs that it starts, and without the server's."""
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(
            command,
            cwd=project,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=said,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            said.seek(0)
            sys.exit(f"`{command[1]}` failed:\n{said.read().decode()[-2000:]}")
    return usage.ru_utime + usage.ru_stime


def measure(program: str, shape: Shape, count: int, server: Server, rounds: int) -> list[float]:
    """The least time that each of the commands took."""
    slug, names = f"growth/{SHAPES.index(shape)}-{count}.git", [f"s{n}" for n in range(count)]
    files = {}
    for index, name in enumerate(names):
        text = f"---\nname: {name}\ndescription: Works.\n{shape.frontmatter(index, count)}\n---\n"
        files[f"skills/{name}/SKILL.md"] = text.encode()
    workload.commit(server.root / slug, files)
    declared = names[:1] if shape.has_one_root else names
    arguments = {"add": [f"{server.url}/{slug}", *declared], "remove": declared}

    times = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch, "project")
            project.mkdir()
            (project / "skills.toml").write_text(f"[project]\nhosts = {HOSTS}\n")
            path = f"{os.path.dirname(program)}:{os.environ['PATH']}"
            home = new_home(Path(scratch, "home"), server.authority, path) | {"TOKEN": "set"}
            commands = ([program, it, *arguments.get(it, [])] for it in COMMANDS)
            times.append([cpu_seconds(command, project, home) for command in commands])
    return [min(seconds) for seconds in zip(*times, strict=True)]
