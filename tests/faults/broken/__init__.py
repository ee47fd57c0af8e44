"""Builds that lack one protection, which the harness must catch. The launcher swaps a function in each."""

from tests.faults.broken import core, media, rooms, stores

BUILDS = core.BUILDS | stores.BUILDS | rooms.BUILDS | media.BUILDS
