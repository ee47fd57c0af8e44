"""`python -m tests.faults`, which the Makefile's fault targets call."""

import asyncio
import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import uvloop

from tests.faults import checker, schedule
from tests.faults.broken import BUILDS
from tests.faults.faults import FAULTS
from tests.faults.history import NEVER, History
from tests.faults.run import run
from tests.faults.soak import soak
from tests.faults.summary import Totals, effects

_seed = click.option("--seed", default=1, help="Fixes the schedule of faults.")
_only = click.option("--only", multiple=True, type=click.Choice(FAULTS), help="Use only these faults.")
_read_pause = click.option(
    "--read-pause", default=0.0, help="Seconds between reads, to spare a busy machine."
)


@click.group(context_settings={"show_default": True})
def main():
    """Test Matinee's promises under faults. See docs/reliability.md."""


def _judge(result):
    """Print what is wrong with a run, if anything, and keep what is needed to look into it."""
    if complaints := result.complaints():
        folder = Path(tempfile.mkdtemp(prefix="matinee-faults-"))
        result.history.save(folder / "history")
        for number, log in enumerate(result.logs):
            (folder / f"node-{number}.log").write_text(log)
        click.echo("\n".join([*complaints, f"The history and the nodes' logs are in {folder}."]))
    return not complaints


@main.command()
@click.option("--duration", default=120.0, help="Seconds of faults in each run.")
@click.option("--runs", default=1, help="How many runs, each on a new cluster and with the next seed.")
@_seed
@_only
@_read_pause
def campaign(duration, runs, seed, only, read_pause):
    """Strike with faults at random, alone and together."""
    totals, failed = Totals(), []
    for own in range(seed, seed + runs):
        episodes = schedule.mixed(own, only or tuple(FAULTS))
        result = uvloop.run(run(episodes, duration, seed=own, read_pause=read_pause))
        totals += result.totals
        operations, faults = result.totals.outcomes.total(), result.totals.faults.total()
        click.echo(f"Seed {own}: {operations:,} operations, {faults} faults")
        failed += [] if _judge(result) else [own]
    click.echo(totals)
    click.echo(f"Failed with seeds {failed}." if failed else "Every promise held.")
    sys.exit(bool(failed))


@main.command()
@_seed
@_only
@_read_pause
def tour(seed, only, read_pause):
    """Strike with each fault alone, and show what users met."""
    episodes = schedule.one_by_one(seed, only or tuple(FAULTS))
    result = uvloop.run(run(episodes, NEVER, seed=seed, read_pause=read_pause))
    click.echo(f"{effects(result.history)}\n{result.totals}")
    sys.exit(not _judge(result))


@main.command()
@click.argument("builds", nargs=-1, type=click.Choice(BUILDS))
@click.option("--duration", default=120.0, help="Seconds after which a build has escaped.")
@_seed
@_read_pause
@click.option(
    "--intact", is_flag=True, help="The control: the same faults on the real build, which must pass."
)
def broken(builds, duration, seed, read_pause, intact):
    """Show that builds with a protection taken out are caught."""
    failed = []
    for name in builds or BUILDS:
        build = BUILDS[name]
        aimed = partial(
            run, build.episodes(), duration, seed=seed, read_pause=read_pause, timing=build.timing
        )
        if intact:
            result = uvloop.run(aimed())
            click.echo(f"The faults for {name}: {result.totals.outcomes.total():,} operations")
            failed += [] if _judge(result) else [name]
            continue
        result = uvloop.run(aimed(build=name, scenes=build.scenes, stop_at=build.breaks))
        if caught := [violation for violation in result.violations if violation.promise is build.breaks]:
            click.echo(f"{name}: caught within {result.totals.seconds:.0f} s.")
            click.echo(checker.report(caught, result.history, examples=1) + "\n")
        else:
            failed.append(name)
            click.echo(f"{name}: escaped.\n{result.totals}")
            _judge(result)
    success = "Every promise held." if intact else "Every broken build was caught."
    click.echo(f"Failed: {', '.join(failed)}." if failed else success)
    sys.exit(bool(failed))


@main.command("soak")
@click.option("--duration", default=1200.0, help="Seconds of churn.")
@click.option("--parties", default=4.0, help="Rooms opened each second.")
def soak_command(duration, parties):
    """Churn guests, rooms and sockets, and fail if any resource keeps growing."""
    report, complaints = asyncio.run(soak(duration, parties, click.echo))
    click.echo("\n".join([report, *complaints] if complaints else [report, "Everything stayed flat."]))
    sys.exit(bool(complaints))


@main.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False))
def check(path):
    """Check the history that a failed run left."""
    history = History.load(path)
    violations = checker.check(history)
    click.echo(checker.report(violations, history, examples=10) or "Every promise held.")
    sys.exit(bool(violations))


main(prog_name="python -m tests.faults")
