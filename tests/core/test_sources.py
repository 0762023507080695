import subprocess
import sys

from motionlens.core.sources import PACKAGE, sources_of

IMPORTED = """
import sys, motionlens.studies.motion_o.benchmarks
print(*(x.__file__ for name, x in sys.modules.items() if name.startswith("motionlens.")), sep="\\n")
"""


def test_a_reports_sources_are_all_the_modules_that_building_it_imports():
    imported = subprocess.check_output([sys.executable, "-c", IMPORTED], text=True).splitlines()
    modules = {file for file in imported if not file.endswith("__init__.py")}
    sources = sources_of("motionlens.studies.motion_o.benchmarks")
    assert modules <= set(map(str, sources))
    assert PACKAGE / "motion/tracks.py" in sources
    assert PACKAGE / "training/trainer.py" not in sources
