"""What is installed: twenty skills from four repositories, real or of the same shape."""

import hashlib
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

SKILLS = {
    "anthropics/skills": "pdf docx xlsx mcp-builder skill-creator frontend-design",
    "obra/superpowers": "brainstorming systematic-debugging test-driven-development"
    " writing-plans executing-plans using-git-worktrees",
    "vercel-labs/agent-skills": "deploy-to-vercel vercel-cli-with-tokens web-design-guidelines",
    "github/awesome-copilot": "fabric-lakehouse microsoft-docs nuget-manager git-commit refactor",
}
PLUGIN = "obra/superpowers"
# For each repository: files in each of its chosen skills, other skills, and MB of other files.
SHAPE = [(27, 11, 3), (4, 8, 1), (2, 5, 1), (1, 400, 70)]


@dataclass
class Workload:
    """Skills under `skills/` in the repositories `root/OWNER/NAME.git`."""

    root: Path
    skills: dict[str, list[str]]
    # The repository that is installed whole, as a plugin, in place of its skills.
    plugin: str | None = None
    # Whether the first repository's skills come from a baseline, and the others are in a group.
    is_layered: bool = False

    def names(self) -> list[tuple[str, str]]:
        return [(slug, name) for slug, names in self.skills.items() for name in names]

    def wrong_files(self, folder: Path) -> list[str]:
        """The files that are missing from `folder`, or are not the ones that git has."""
        wrong = []
        for slug, names in self.skills.items():
            command = ["git", "-C", str(self.root / f"{slug}.git"), "ls-tree", "-rz", "HEAD:skills"]
            listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            place = folder / Path(slug).name / "skills" if slug == self.plugin else folder
            for about, path in (line.split("\t") for line in listing.split("\0") if line):
                if path.split("/")[0] in names and blob_id(place / path) != about.split()[2]:
                    wrong.append(path)
        return wrong


def blob_id(file: Path) -> str | None:
    if not file.is_file():
        return None
    content = file.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def real(clones: Path) -> Workload:
    return Workload(clones, {slug: names.split() for slug, names in SKILLS.items()})


def generated(root: Path) -> Workload:
    workload, dice = real(root), random.Random(1)
    for (slug, names), (count, others, bulk) in zip(workload.skills.items(), SHAPE, strict=True):
        files = {f"assets/{index}.bin": dice.randbytes(1_000_000) for index in range(bulk)}
        for name in names:
            files |= skill(dice, name, count, 15_000)
        for index in range(others):
            files |= skill(dice, f"other-{index}", 1, 8000)
        if slug == PLUGIN:
            files[".claude-plugin/plugin.json"] = b'{"name": "superpowers"}'
        commit(root / f"{slug}.git", files)
    return workload


def many(root: Path, count: int, size: int) -> Workload:
    """One repository with `count` skills, each of three files of about `size` bytes."""
    slug, names = f"scale/{count}-{size}", [f"skill-{index}" for index in range(count)]
    dice = random.Random(2)
    files = {path: data for name in names for path, data in skill(dice, name, 3, size).items()}
    commit(root / f"{slug}.git", files)
    return Workload(root, {slug: names})


def skill(dice: random.Random, name: str, count: int, size: int) -> dict[str, bytes]:
    def prose() -> bytes:
        """Compresses about as well as real skills do, and is like no other file."""
        lines = [dice.randbytes(30).hex() for _ in range(size // 300)]
        return "\n".join(dice.choices(lines, k=size // 61)).encode() + b"\n"

    head = f"---\nname: {name}\ndescription: Does the work of {name}.\n---\n".encode()
    others = {f"skills/{name}/references/{index}.md": prose() for index in range(1, count)}
    return {f"skills/{name}/SKILL.md": head + prose(), **others}


def commit(repository: Path, files: dict[str, bytes]) -> None:
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", str(repository)], check=True)
    head = b"commit refs/heads/main\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 0\n"
    changes = (
        b"M 644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)
        for path, data in files.items()
    )
    command = ["git", "-C", str(repository), "fast-import", "--quiet", "--depth=0"]
    subprocess.run(command, input=head + b"".join(changes), check=True)
