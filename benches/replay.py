#!/usr/bin/env python3
"""Replays repositories' histories through `skillpm update --safe`.

Reports the share of skill changes that pass, and checks against git itself that none of those
adds or changes a script, a server, a variable or an allowed tool.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

SCRIPT = re.compile(r"(^|/)scripts/|\.(sh|bash|py|js|mjs|cjs|ts|rb|pl|ps1|bat|cmd)$")
POWERS = re.compile(r"^(?:mcps?|env|allowed-tools|allowedTools|hooks):.*\n(?:[ -].*\n)*", re.M)


def git(repository: Path, *args: str) -> str:
    command = ["git", "-C", str(repository), *args]
    done = subprocess.run(command, check=True, capture_output=True, text=True, errors="replace")
    return done.stdout


def gains_power(repository: Path, old: str, new: str) -> bool:
    """Whether one tree can do more than another, judged without skillpm."""
    for line in git(
        repository, "diff", "--raw", "--no-renames", "--no-abbrev", old, new
    ).splitlines():
        about, path = line.split("\t")
        _, mode, _, blob, status = about.split()
        if status != "D" and (
            mode == "100755"
            or SCRIPT.search(path)
            or git(repository, "cat-file", "blob", blob).startswith("#!")
        ):
            return True
    texts = (git(repository, "show", f"{tree}:SKILL.md") for tree in (old, new))
    before, after = (set(POWERS.findall(text.split("\n---")[0] + "\n")) for text in texts)
    return not after <= before


def replay(skillpm: str, clone: Path, scratch: Path) -> tuple[int, int, int]:
    """How many changes passed, how many were held, and how many passed that should not have."""
    upstream, project = scratch / "upstream.git", scratch / "project"
    git(scratch, "clone", "-q", "--bare", "--shared", str(clone), str(upstream))
    git(upstream, "config", "uploadpack.allowFilter", "true")
    project.mkdir()
    (project / "skills.toml").write_text(
        '[sources]\nall = { git = "../upstream.git", include = ["*"] }\n'
    )
    environment = {**os.environ, "SKILLPM_CACHE_DIR": str(scratch / "cache")}

    def run(*args: str) -> dict[str, Any]:
        command = [skillpm, "-C", str(project), "--json", *args]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"`{args[0]}` failed at {git(upstream, 'rev-parse', 'HEAD')}{done.stderr}")
        report: dict[str, Any] = json.loads(done.stdout)
        return report

    def trees() -> dict[str, str]:
        lock = project / "skills.lock"
        skills = tomllib.loads(lock.read_text()).get("skill", []) if lock.exists() else []
        return {skill["name"]: skill.get("tree") for skill in skills}

    passed = held = wrong = 0
    for commit in git(upstream, "rev-list", "--first-parent", "--reverse", "HEAD").split():
        git(upstream, "update-ref", "HEAD", commit)
        before = trees()
        report = run("update", "--safe")
        for name, tree in trees().items():
            if name in before and before[name] != tree:
                passed += 1
                wrong += gains_power(upstream, before[name], tree)
        held += sum(row["name"] in before for row in report["held"])
        if report["held"]:
            run("update", "--yes")
    return passed, held, wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skillpm", default="target/release/skillpm")
    parser.add_argument("clones", nargs="+", type=Path)
    options = parser.parse_args()
    results = []
    for clone in options.clones:
        with tempfile.TemporaryDirectory() as scratch:
            results.append(replay(os.path.abspath(options.skillpm), clone.resolve(), Path(scratch)))
    totals = tuple(sum(column) for column in zip(*results, strict=True))
    for name, (passed, held, wrong) in zip(
        [*options.clones, "all"], [*results, totals], strict=True
    ):
        share = passed / max(passed + held, 1)
        print(f"{name}: {passed} of {passed + held} changes pass ({share:.0%}); {wrong} wrongly")
    return int(totals[2] > 0)


if __name__ == "__main__":
    sys.exit(main())
