"""A few generated clips or texts in each public dataset's layout, for the smoke scale and tests."""

from motionlens.datasets.stand_ins import benchmarks, instructions, modirect, motion_o, pictures

# A writer is named after its dataset's key.
_WRITERS = {
    x.__name__[1:]: x
    for module in (benchmarks, modirect, motion_o, pictures)
    for x in module.WRITERS
}
STAND_INS = _WRITERS | instructions.WRITERS
