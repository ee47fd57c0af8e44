"""Every fault. Each strikes, lasts for about its time, and heals what it harmed.

One that returns False found nothing to strike, and is not counted.
"""

from tests.faults.faults import copy, disks, links, nodes, postgres, redis, standby, workers  # noqa: F401 (they register)
from tests.faults.faults.registry import FAULTS, Target, fault

__all__ = ["FAULTS", "Target", "fault"]
