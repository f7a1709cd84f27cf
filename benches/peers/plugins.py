"""Six plugins in five hosts, from a warm cache. Two of them lie at the root of their repository."""

import json
import os
import random
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import workload
from measure import timed
from server import Server
from tools import new_home

HOSTS = ["claude-code", "codex", "github-copilot", "gemini-cli", "opencode"]
MARKETPLACE = "anthropics/claude-plugins-official"


@dataclass
class Plugin:
    """The last three are the shape of the generated one."""

    name: str
    slug: str
    skills: int
    files_of_each: int
    for_contributors: int = 0


PLUGINS = [
    Plugin("compound-engineering", "EveryInc/compound-engineering-plugin", 33, 12, 1000),
    Plugin("superpowers", "obra/superpowers", 14, 4, 120),
    Plugin("feature-dev", MARKETPLACE, 1, 5),
    Plugin("hookify", MARKETPLACE, 1, 20),
    Plugin("pr-review-toolkit", MARKETPLACE, 1, 9),
    Plugin("skill-creator", MARKETPLACE, 1, 18),
]


@dataclass
class Outcome:
    seconds: float
    files: int
    size: int


def generate(root: Path) -> None:
    dice = random.Random(0)
    repositories: dict[str, dict[str, bytes]] = {plugin.slug: {} for plugin in PLUGINS}
    for plugin in PLUGINS:
        files = {".claude-plugin/plugin.json": json.dumps({"name": plugin.name}).encode()}
        for index in range(plugin.skills):
            files |= workload.skill(dice, f"{plugin.name}-{index}", plugin.files_of_each, 10_000)
        fixtures = workload.skill(dice, "fixture", plugin.for_contributors, 13_000)
        if plugin.for_contributors:
            files |= {f"tests/{path}": data for path, data in fixtures.items()}
        folder = f"plugins/{plugin.name}/" if plugin.slug == MARKETPLACE else ""
        repositories[plugin.slug] |= {folder + path: data for path, data in files.items()}
    for slug, files in repositories.items():
        workload.commit(root / f"{slug}.git", files)


def measure(programs: list[str], server: Server, rounds: int) -> list[Outcome]:
    """Each has its own lock and cache. They take turns, so a busy moment slows them alike."""
    entries = (f'{each.name} = {{ git = "{server.url}/{each.slug}.git" }}\n' for each in PLUGINS)
    manifest = f"[project]\nhosts = {json.dumps(HOSTS)}\n[plugins]\n{''.join(entries)}"
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(index)) for index in range(len(programs))]
        homes = []
        for program, folder in zip(programs, folders, strict=True):
            homes.append(new_home(folder / "home", server.authority, os.environ["PATH"]))
            (folder / "first").mkdir()
            (folder / "first/skills.toml").write_text(manifest)
            timed([program, "sync", "--yes"], folder / "first", homes[-1])

        times: list[list[float]] = [[] for _ in programs]
        for index in range(rounds):
            for program, folder, home, seconds in zip(programs, folders, homes, times, strict=True):
                clone = folder / f"clone{index}"
                clone.mkdir()
                for file in "skills.toml", "skills.lock":
                    shutil.copy(folder / "first" / file, clone)
                os.sync()
                seconds.append(timed([program, "sync", "--locked", "--offline"], clone, home))

        outcomes = []
        for folder, seconds in zip(folders, times, strict=True):
            sizes = installed(folder / "clone0")
            has_skills = any(path.name == "SKILL.md" for path in sizes)
            if sizes != installed(folder / "first") or not has_skills:
                sys.exit("error: the cache did not give the files of the first install")
            outcomes.append(Outcome(statistics.median(seconds), len(sizes), sum(sizes.values())))
        return outcomes


def installed(project: Path) -> dict[Path, int]:
    """The size of each file that the hosts get."""
    files = (path for path in project.glob(".*/**/*") if path.is_file())
    sizes = {path.relative_to(project): path.stat().st_size for path in files}
    return {path: size for path, size in sizes.items() if path.parts[0] != ".skillpm"}
