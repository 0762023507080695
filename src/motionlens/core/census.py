"""The settings of the census of instruction data (appendix D.1)."""

from motionlens.core.section import Section


class Census(Section):
    pass
