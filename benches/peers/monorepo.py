"""A monorepo of 100,000 tracked files with six plugins, and a project with 200 own skills."""

import json
import os
import random
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import plugins
import workload
from measure import REPEATS, timed
from server import Server
from tools import new_home

GIT = "git -c user.name=Bench -c user.email=bench@example.com -c maintenance.auto=false".split()
PACKAGES, FILES_OF_EACH, OWN_SKILLS = 100, 1000, 200


@dataclass
class Outcome:
    warm: float
    nothing: float
    status: float


def measure(program: str, server: Server, rounds: int) -> dict[str, Outcome]:
    head = f"[project]\nhosts = {json.dumps(plugins.HOSTS)}\n"
    six = "".join(
        f'{each.name} = {{ git = "{server.url}/{each.slug}.git" }}\n' for each in plugins.PLUGINS
    )
    code = {
        f"apps/{package}/src/{index % 40}/{index}.ts": b"%d\n" % index
        for package in range(PACKAGES)
        for index in range(FILES_OF_EACH)
    }
    dice = random.Random(3)
    skills = (workload.skill(dice, f"own-{index}", 3, 5000) for index in range(OWN_SKILLS))
    own = {f".claude/{path}": data for skill in skills for path, data in skill.items()}
    with tempfile.TemporaryDirectory() as name:
        home = new_home(Path(name, "home"), server.authority, os.environ["PATH"])
        monorepo, small = (
            checkout(Path(name, "monorepo"), code, home),
            checkout(Path(name, "own"), own, home),
        )
        cases = {
            "1 member": (
                monorepo,
                f'members = ["apps/0"]\n[plugins]\n{six}',
                "apps/0/.gemini/skills",
            ),
            "100 members": (
                monorepo,
                f'members = ["apps/*"]\n[plugins]\n{six}',
                "apps/99/.gemini/skills",
            ),
            "200 own skills": (small, 'own = ".claude"\n', ".agents/skills/own-199"),
        }
        outcomes = {}
        for label, (project, keys, proof) in cases.items():
            (project / "skills.toml").write_text(head + keys)
            outcomes[label] = time_syncs(program, project, home, rounds)
            if not (project / proof).is_dir():
                sys.exit(f"error: `{proof}` was not installed")
        return outcomes


def checkout(folder: Path, files: dict[str, bytes], home: dict[str, str]) -> Path:
    workload.commit(folder.with_suffix(".git"), files)
    timed([*GIT, "clone", "-q", f"{folder}.git", str(folder)], folder.parent, home)
    return folder


def time_syncs(program: str, project: Path, home: dict[str, str], rounds: int) -> Outcome:
    timed([program, "sync", "--yes"], project, home)
    for step in "add -A", "commit -q -m Skills":
        timed(GIT + step.split(), project, home)
    sync, warm = [program, "sync", "--locked", "--offline"], []
    for _ in range(rounds):
        # This leaves what a fresh clone has.
        timed([*GIT, "clean", "-qdxff"], project, home)
        os.sync()
        warm.append(timed(sync, project, home))
    # Neither program trusts a file that is as new as its index.
    time.sleep(1.1)

    def settled(command: list[str]) -> float:
        timed(command, project, home)
        os.sync()
        return statistics.median(timed(command, project, home) for _ in range(rounds * REPEATS))

    status = settled(["git", "status"])
    time.sleep(0.1)
    return Outcome(statistics.median(warm), settled(sync), status)
