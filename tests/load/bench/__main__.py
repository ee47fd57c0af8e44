"""`make bench`. Everything runs on loopback, and stops by itself."""

import argparse
import gc
import sys
import time
import traceback
from functools import partial
from pathlib import Path

import uvloop

from realtime.runtime.host import raise_descriptor_limit
from tests.load.bench import (
    changes,
    commands,
    cues,
    entering,
    fanout,
    features,
    films,
    full_room,
    large_room,
    library,
    misbehaving,
    reads,
    returning,
    small_rooms,
    strong_read,
    syncplay,
)
from tests.load.bench.options import options
from tests.load.bench.relays import RELAYS
from tests.load.bench.report import Report
from tests.support.release import release_folder

MEASURES = {
    "busy": fanout.busy,
    "quiet": fanout.quiet,
    "seek": cues.among_a_thousand,
    "seek-large": cues.among_ten_thousand,
    "entering": entering.getting_in,
    "descriptors": entering.descriptors,
    "classroom": entering.classroom,
    "full-room": full_room.measure,
    "returning": returning.measure,
    "small-rooms": small_rooms.seeking,
    "bus": small_rooms.bus,
    "sockets": small_rooms.holding,
    "bytes": changes.measure,
    "commands": commands.measure,
    "features": features.measure,
    "misbehaving": misbehaving.measure,
    "reads": reads.measure,
    "strong-read": strong_read.measure,
    "films": films.serving,
    "disturbance": films.disturbance,
    "library": library.measure,
    "syncplay": syncplay.measure,
}
_WITH_RELEASE = {"seek", "seek-large", "entering", "bytes"}
_NAMES = [*large_room.MEASURES, *MEASURES]

parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
parser.add_argument("measures", nargs="*", help=f"any of {', '.join(_NAMES)}; all by default")
parser.add_argument("--scale", type=float, default=1, help="multiply the number of viewers by this")
parser.add_argument("--rounds", type=int, help="how many times to repeat what is repeated")
parser.add_argument("--systems", nargs="+", choices=RELAYS, help="compare only these")
parser.add_argument("--only", nargs="+", help="of the features, time those with any of these in their name")
parser.add_argument("--plot", type=Path, help="draw the relays' comparison in this SVG file")
given = parser.parse_args()
chosen = given.measures or _NAMES
if set(chosen) - set(_NAMES) or (given.plot and not {"busy", "quiet"} & set(chosen)):
    parser.error(f"choose from {', '.join(_NAMES)}; --plot needs busy or quiet")
options.scale, options.rounds, options.systems = given.scale, given.rounds, given.systems
options.only = given.only
if _WITH_RELEASE & set(chosen) and options.among("release"):
    release_folder()  # If it is missing, say so now.

raise_descriptor_limit()
gc.disable()  # A pause of the load client would be charged to whichever system was being measured.
report, failed = Report(), []
runs = {name: MEASURES[name] for name in chosen if name in MEASURES}
if shared := [name for name in chosen if name in large_room.MEASURES]:
    runs = {", ".join(shared): partial(large_room.measure, shared)} | runs
for name, measure in runs.items():
    began = time.perf_counter()
    try:
        uvloop.run(measure(report))
    except Exception:  # The other measures are still worth having.
        traceback.print_exc()
        failed.append(name)
    gc.collect()
    print(f"({name} took {time.perf_counter() - began:.0f} s)", file=sys.stderr)
print(report.tables())
if given.plot:
    given.plot.write_text(report.plot(), encoding="utf-8")
if failed:
    sys.exit(f"These did not finish: {'; '.join(failed)}")
