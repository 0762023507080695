"""A few generated clips or texts in each public dataset's layout, for the smoke scale and tests."""

from motionlens.datasets.stand_ins import benchmarks, instructions, motion_o

# A writer is named after its dataset's key.
_WRITERS = {write.__name__[1:]: write for write in (*benchmarks.WRITERS, *motion_o.WRITERS)}
STAND_INS = _WRITERS | instructions.WRITERS
