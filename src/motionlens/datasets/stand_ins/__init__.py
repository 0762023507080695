"""A few generated clips or texts in each public dataset's layout, for the smoke scale and tests."""

from motionlens.datasets.stand_ins import benchmarks, instructions, motion_o

STAND_INS = benchmarks.WRITERS | instructions.WRITERS | motion_o.WRITERS
