import os
import subprocess
import sys

import pytest

START = "from motionlens.core.process import set_up_process; set_up_process(); import torch"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the settings of GNU's OpenMP")
@pytest.mark.parametrize(
    ("given", "spins"), [({}, "2000"), ({"OMP_WAIT_POLICY": "ACTIVE"}, "30000000000")]
)
def test_torchs_threads_soon_sleep_unless_the_user_says_otherwise(given, spins):
    inherited = {
        x: y for x, y in os.environ.items() if x not in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT")
    }
    environment = inherited | given | {"OMP_DISPLAY_ENV": "VERBOSE"}
    run = subprocess.run(
        [sys.executable, "-c", START], env=environment, capture_output=True, text=True
    )
    assert f"GOMP_SPINCOUNT = '{spins}'" in run.stderr
