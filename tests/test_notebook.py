from pathlib import Path

import nbformat
import pytest
from nbclient import execute
from support.moving import write_videos
from support.workflow import ROOT


@pytest.mark.notebook
def test_the_notebook_runs_at_smoke_scale(tiny_folder, tmp_path):
    notebook = nbformat.read(ROOT / "examples/diagnose_and_repair.ipynb", 4)
    settings = {"scale": "smoke", "evaluation": {"max_new_tokens": 2}}
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    first.source += f"\nMODEL = {str(tiny_folder)!r}\nOPTIONS['settings'] = {settings}"
    write_videos(tmp_path / "videos")
    outputs = [x for cell in execute(notebook, cwd=tmp_path).cells for x in cell.get("outputs", ())]
    shown = "".join(x.get("data", {}).get("text/html", "") for x in outputs)
    for part in "<iframe sandbox", "<b>repaired ", "<th>truth</th>":
        assert part in shown
    assert Path(tmp_path, "repaired/flow.safetensors").exists()
