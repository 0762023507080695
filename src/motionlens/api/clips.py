"""The commands `clips` and `check`, which make a clip list and check one."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from motionlens.api.result import Result
from motionlens.core.cores import job_cores
from motionlens.core.errors import InputError
from motionlens.core.files import require_writable
from motionlens.datasets.clip_lists.finding import clips_by_flow, videos_in
from motionlens.datasets.clip_lists.reading import MAX_ROWS, ListedClip, read_clip_list
from motionlens.datasets.clip_lists.review import write_clip_list, write_page
from motionlens.datasets.clip_lists.tracked import clips_by_tracks
from motionlens.motion.directions import STEPS


def check(clips: Path) -> Result:
    return _counted(read_clip_list(clips, job_cores()))


def find_clips(
    videos: Path, tracks: Path | None, output: Path, leaves_out_bad: bool = False
) -> Result:
    require_writable(output, ".csv")
    page = output.with_suffix(".html")
    for file in filter(Path.exists, (output, page)):  # it may hold a person's corrections
        raise InputError(f"{file}: exists already; delete it, or name another with --output")
    workers = job_cores()
    if tracks:
        clips = clips_by_tracks(videos, tracks)
    else:
        clips = clips_by_flow(videos_in(videos, workers, leaves_out_bad), workers)
    if not clips:
        cause = "no one thing moves by a tenth of the frame, in one direction, for half a second"
        raise InputError(f"{tracks or videos}: has no clip, since {cause}")
    if len(clips) > MAX_ROWS:
        raise InputError(f"{videos}: has over {MAX_ROWS:,} clips; split it")
    write_page(page, output, clips, workers)
    write_clip_list(output, clips)
    counted, files = _counted(clips), {"output": str(output), "page": str(page)}
    advice = f"The list is {output}. Its labels are computed, so watch and correct them in {page}"
    return Result(f"{counted.text}\n\n{advice}", counted.summary | files)


def _counted(clips: Sequence[ListedClip]) -> Result:
    counts = Counter("own question" if clip.question else clip.direction for clip in clips)
    found = {name: counts[name] for name in (*STEPS, *sorted(counts)) if name in counts}
    text = tabulate([*found.items(), ("all", counts.total())], ["Direction", "Clips"])
    return Result(text, {"clips": counts.total(), "directions": found})
