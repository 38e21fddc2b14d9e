"""A cull's report under a file's own ids, in words and as JSON."""

import json
from collections.abc import Sequence

from nextview_models.culling import CullReport, Stop

_STOPS = {
    Stop.KEEP: "it reached --keep",
    Stop.MIN_KEYFRAMES: "it reached --min-keyframes",
    Stop.MAX_PER_CALL: "it reached --max-per-call",
    Stop.NO_CANDIDATES: "the other views are protected, or outside the window",
    Stop.BUDGET: "any further cull would leave a view more than --tau unexplained",
    Stop.MIN_SHARED: "any further cull would split the graph of views that share --min-shared landmarks",
}


def as_text(report: CullReport) -> str:
    lines = [f"Repaired the kernel: {repair}." for repair in report.repairs]
    lines.append(f"Kept {len(report.kept):,} and culled {len(report.culled):,}: {_STOPS[report.stop]}.")
    if report.worst_unexplained:
        lines.append(f"The worst culled view is {report.worst_unexplained:.3f} unexplained.")
    elif report.stop == Stop.BUDGET:
        lines.append("These views are already sparse. To cull some, raise --tau or give --keep.")
    return "\n".join(lines)


def as_json(report: CullReport, names: Sequence[str]) -> str:
    culls = zip(report.culled, report.unique_information, report.score, report.worst_after, strict=True)
    fields = {
        "kept": [names[row] for row in report.kept],
        "culled": [
            {"id": names[row], "unique_information": unique, "score": score, "worst_after": worst}
            for row, unique, score, worst in culls
        ],
        "worst_unexplained": report.worst_unexplained,
        "stop": report.stop.name.lower(),
        "repairs": report.repairs,
    }
    return json.dumps(fields, indent=1)
