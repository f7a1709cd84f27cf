"""Times skillpm beside whichever of skillcask, apm, dotagents and skills are on PATH.

Needs Linux, git, openssl, GNU time, unshare and ip. Everything runs with a scratch HOME, in a
network namespace that has only loopback.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import growth
import monorepo
import plugins
import tools
import workload
from measure import CASES, COLD, COPY, NOTHING, SERVER, STATUS, WARM, Result, measure
from server import Server

ISOLATED = "SKILLPM_BENCH_ISOLATED"


def isolate() -> None:
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    loopback = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'
    command = ["unshare", "--net", *as_root, "sh", "-c", loopback, "sh", sys.executable, *sys.argv]
    os.execvpe("unshare", command, {**os.environ, ISOLATED: "1"})


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "none"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def head(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def table(results: dict[str, Result]) -> None:
    head("", *CASES, "Download", "Requests", "Peak memory", "Wrong files")
    for name, result in results.items():
        times = (duration(result.median(case)) for case in CASES)
        traffic = f"{sum(result.answers[COLD]) / 1e6:.2f} MB", len(result.answers[COLD])
        row(name, *times, *traffic, f"{result.memory / 1024:.0f} MiB", len(result.wrong_files))


def ratio(slower: float | None, faster: float | None) -> str:
    return f"{slower / faster:.1f}×" if slower and faster else "none"


def floors(results: dict[str, Result]) -> None:
    """What skillpm asks of the server, and how near it comes to the plainest tools."""
    head("Requests", *CASES)
    for name, result in results.items():
        row(name, *(len(result.answers[case]) for case in CASES))
    pairs = (SERVER, COLD), (COPY, WARM), (STATUS, NOTHING)
    head("", *(title for floor, case in pairs for title in (floor, f"{case} ÷ that")))
    for name, result in results.items():
        medians = [(result.median(floor), result.median(case)) for floor, case in pairs]
        row(name, *(cell for low, own in medians for cell in (duration(low), ratio(own, low))))


def compare(
    program: str, other: str | None, skills: workload.Workload, server: Server, rounds: int
) -> list[Result]:
    variants = {
        "skillpm": skills,
        "skillpm, with a plugin": replace(skills, plugin=workload.PLUGIN),
        "skillpm, with groups and a baseline": replace(skills, is_layered=True),
    }
    tools.publish_baseline(skills, server.url)
    programs = {"": program} | ({" (the other)": os.path.abspath(other)} if other else {})
    ours = {
        name + label: measure(tools.skillpm(path, variant, server.url), variant, server, rounds)
        for name, variant in variants.items()
        for label, path in programs.items()
    }
    installed = (tool for tool in tools.peers(skills, server.url) if shutil.which(tool.name))
    peers = {tool.name: measure(tool, skills, server, rounds) for tool in installed}
    table(ours | peers)
    best = (min(filter(None, (it.median(c) for it in peers.values())), default=None) for c in CASES)
    row("Fastest peer ÷ skillpm", *map(ratio, best, map(ours["skillpm"].median, CASES)))
    floors(ours)
    for name, result in peers.items():
        if result.wrong_files:
            print(f"{name} left out or changed {', '.join(sorted(result.wrong_files)[:5])}.")
    return list(ours.values())


def scale(program: str, server: Server, rounds: int) -> list[Result]:
    results = {}
    for count, size in (200, 5000), (2000, 5000), (200, 200_000):
        skills = workload.many(server.root, count, size)
        tool = tools.skillpm(program, skills, server.url)
        label = f"{count} skills, {3 * count * size // 1_000_000} MB"
        results[label] = measure(tool, skills, server, rounds)
    table(results)
    few, lots, _ = results.values()
    row("2000 ÷ 200", *(ratio(lots.median(case), few.median(case)) for case in CASES))
    floors(results)
    return list(results.values())


def grow(program: str, server: Server, rounds: int) -> None:
    row("CPU time", *(f"`{command}`" for command in growth.COMMANDS))
    row(*["---"] * (len(growth.COMMANDS) + 1))
    for shape in growth.SHAPES:
        counts = shape.usual, 10 * shape.usual
        few, lots = (growth.measure(program, shape, count, server, rounds) for count in counts)
        row(f"{shape.usual} {shape.name}", *map(duration, few))
        row("Ten times as many", *map(ratio, lots, few))


def six_plugins(program: str, other: str | None, server: Server, rounds: int) -> None:
    programs = [program, *([os.path.abspath(other)] if other else [])]
    outcomes = plugins.measure(programs, server, rounds)
    head("Six plugins in five hosts", WARM, "Files", "Size")
    for name, outcome in zip(["skillpm", "The other"], outcomes, strict=False):
        row(name, duration(outcome.seconds), outcome.files, f"{outcome.size / 1e6:.1f} MB")
    if other:
        row("The other ÷ skillpm", ratio(outcomes[1].seconds, outcomes[0].seconds), "", "")


def large(program: str, server: Server, rounds: int) -> None:
    outcomes = monorepo.measure(program, server, rounds)
    head("", WARM, NOTHING, STATUS, f"{NOTHING} ÷ that")
    for name, own in outcomes.items():
        times = map(duration, (own.warm, own.nothing, own.status))
        row(name, *times, ratio(own.nothing, own.status))
    one, hundred, _ = outcomes.values()
    row("100 ÷ 1", ratio(hundred.warm, one.warm), ratio(hundred.nothing, one.nothing), "", "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skillpm", help="the binary to time; by default a release build")
    parser.add_argument("--against", help="another skillpm binary, to time beside it")
    parser.add_argument("--clones", type=Path, help="real bare clones, as OWNER/NAME.git")
    parser.add_argument("--delay", type=float, default=50, help="ms added to each request")
    parser.add_argument("--rounds", type=int, default=5, help="timed rounds; the median is shown")
    parser.add_argument("--scale", action="store_true", help="time 200 and 2,000 skills instead")
    parser.add_argument("--growth", action="store_true", help="time each command at two sizes")
    parser.add_argument("--plugins", action="store_true", help="time six plugins in five hosts")
    parser.add_argument("--monorepo", action="store_true", help="time members and own skills")
    options = parser.parse_args()
    if options.against and (options.scale or options.growth):
        parser.error("--against does not go with --scale or --growth")
    root = Path(__file__).resolve().parents[2]
    if ISOLATED not in os.environ:
        if not options.skillpm:
            subprocess.run(["cargo", "build", "--release"], cwd=root, check=True)
        isolate()
    program = os.path.abspath(options.skillpm or root / "target/release/skillpm")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        is_real = options.clones and not (options.scale or options.growth)
        server = Server(scratch, options.delay / 1000, scratch)
        for owner in options.clones.resolve().iterdir() if is_real else []:
            (scratch / owner.name).symlink_to(owner)
        if options.growth:
            grow(program, server, options.rounds)
            return 0
        if options.plugins or options.monorepo:
            if not is_real:
                plugins.generate(server.root)
            if options.plugins:
                six_plugins(program, options.against, server, options.rounds)
            if options.monorepo:
                large(program, server, options.rounds)
            return 0
        if options.scale:
            ours = scale(program, server, options.rounds)
        else:
            skills = workload.real(server.root) if is_real else workload.generated(server.root)
            ours = compare(program, options.against, skills, server, options.rounds)
    wrong = set().union(*(result.wrong_files for result in ours))
    if wrong:
        print(f"error: skillpm installed wrong files: {sorted(wrong)[:5]}", file=sys.stderr)
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
