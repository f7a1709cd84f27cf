"""How each tool is told what to install, and how it is run."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path

from workload import Workload, commit

Command = list[str]
BASELINE = "bench/baseline.git"


@dataclass
class Tool:
    name: str
    # What the project holds before the first run, and what that run adds for a clone to get.
    files: dict[str, str]
    lock: str
    first: list[Command]
    locked: Command
    outdated: Command | None
    folder: str = ".agents/skills"
    again: Command = field(default_factory=list)


def entry(url: str, slug: str, name: str, keys: str = "") -> str:
    return f'{name} = {{ git = "{url}/{slug}.git"{keys} }}\n'


def publish_baseline(workload: Workload, url: str) -> None:
    slug, names = next(iter(workload.skills.items()))
    manifest = "[skills]\n" + "".join(entry(url, slug, name) for name in names)
    commit(workload.root / BASELINE, {"skills.toml": manifest.encode()})


def skillpm(program: str, workload: Workload, url: str) -> Tool:
    host, folder, project, keys, elsewhere = "universal", ".agents/skills", "", "", workload.plugin
    if workload.is_layered:
        project = f'extends = [{{ git = "{url}/{BASELINE}" }}]\ndefault-groups = ["daily"]\n'
        keys, elsewhere = ', groups = ["daily"]', next(iter(workload.skills))
    entries = [entry(url, slug, name, keys) for slug, name in workload.names() if slug != elsewhere]
    if workload.plugin:
        # This host takes a plugin whole, in its folder for skills.
        host, folder = "claude-code", ".claude/skills"
        entries += ["[plugins]\n", entry(url, workload.plugin, Path(workload.plugin).name)]
    files = {"skills.toml": f'[project]\nhosts = ["{host}"]\n{project}[skills]\n{"".join(entries)}'}
    sync, outdated = [program, "sync"], [program, "outdated"]
    locked = [*sync, "--locked"]
    return Tool("skillpm", files, "skills.lock", [sync], locked, outdated, folder, again=sync)


def peers(workload: Workload, url: str) -> list[Tool]:
    names, groups = workload.names(), workload.skills.items()
    cask = '[repositories]\npackagist = false\ngithub = false\n[policy]\nmin-release-age = "0"\n'
    cask += '[agents]\ntargets = ["codex"]\n[skills]\n' + "".join(
        f'"{slug}" = {{ git = "{url}/{slug}.git", skills = {json.dumps(skills)} }}\n'
        for slug, skills in groups
    )
    apm = "name: bench\nversion: 1.0.0\ntargets: [agent-skills]\ndependencies:\n  apm:\n"
    apm += "".join(
        f"    - {{git: '{url}/{slug}.git', path: skills/{name}}}\n" for slug, name in names
    )
    dot = 'version = 1\nagents = ["claude"]\n' + "".join(
        f'[[skills]]\nname = "{name}"\nsource = "git:{url}/{slug}.git"\npath = "skills/{name}"\n'
        for slug, name in names
    )
    cask_install = ["skillcask", "install", "--max-download", "200M"]
    adds = [
        ["skills", "add", f"{url}/{slug}.git", "-y", "-a", "universal", "-s", *skills]
        for slug, skills in groups
    ]
    return [
        Tool(
            "skillcask",
            {"skills.toml": cask},
            "skills.lock",
            [cask_install],
            [*cask_install, "--frozen"],
            ["skillcask", "outdated"],
        ),
        Tool(
            "apm",
            {"apm.yml": apm},
            "apm.lock.yaml",
            [["apm", "install"]],
            ["apm", "install", "--frozen"],
            ["apm", "outdated"],
        ),
        Tool(
            "dotagents",
            {"agents.toml": dot},
            "agents.lock",
            [["dotagents", "install"]],
            ["dotagents", "install"],
            None,
        ),
        Tool(
            "skills",
            {},
            "skills-lock.json",
            adds,
            ["skills", "experimental_install"],
            ["skills", "check"],
        ),
    ]


def new_home(home: Path, authority: Path, path: str) -> dict[str, str]:
    """The environment of a user who has never run any tool, with their update checks off."""
    for file, content in {
        ".cache/apm/last_version_check": "",
        ".dotagents/update-check.json": json.dumps(
            {"lastCheck": int(time.time() * 1000), "latestVersion": "0.0.0"}
        ),
    }.items():
        (home / file).parent.mkdir(parents=True)
        (home / file).write_text(content)
    trusting = ("GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "SKILLCASK_CA_FILE", "NODE_EXTRA_CA_CERTS")
    quiet = {"DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "SKILLCASK_GIT_CREDENTIALS": "0"}
    return {"HOME": str(home), "PATH": path, **quiet, **dict.fromkeys(trusting, str(authority))}
