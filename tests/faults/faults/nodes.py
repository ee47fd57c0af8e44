"""Faults of one node: its process, its clock, and the bus messages that it receives."""

import asyncio

from tests.faults.faults.registry import fault


@fault("process", 0.1, 1.0)
async def node_killed(target):
    await target.site.look()
    await asyncio.to_thread(target.site.node.kill)
    await target.endure()
    await target.site.revive()


@fault("process", 0.0, 0.2)
async def node_restarted(target):
    await target.site.look()
    await asyncio.to_thread(target.site.node.stop)
    await target.endure()
    await target.site.revive()


@fault("process", 5.5, 6.5)
async def node_frozen(target):
    """Past its lease, its locks, and the time for which the others count it as alive."""
    target.site.node.freeze()
    try:
        await target.endure()
    finally:
        target.site.node.thaw()


@fault("clock", 2.0, 4.0)
async def clock_wrong(target):
    target.site.node.impose(clock_error=target.random.choice([-86400 * 400, -3600, 3600, 86400 * 400]))
    await target.endure()
    target.site.node.impose(clock_error=0)


async def _disturb_bus(target, how):
    target.site.node.impose(bus=how)
    await target.endure()
    target.site.node.impose(bus=None)


@fault("bus", 2.0, 4.0)
async def bus_drops(target):
    await _disturb_bus(target, "drop")


@fault("bus")
async def bus_doubles(target):
    await _disturb_bus(target, "double")


@fault("bus")
async def bus_reorders(target):
    await _disturb_bus(target, "reorder")
