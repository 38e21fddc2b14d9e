"""Every rung's heads on one backbone, with the same tables and the same number of steps."""

import json

import numpy as np

from nextview_models.network.config import RUNGS
from nextview_models.storage import write_whole
from nextview_models.training.run import Run

SEEDS = (0, 1, 2)


def climb(run: Run) -> str:
    """Writes the checkpoints and ladder.json to the run's `ladder` folder. Returns a Markdown table."""
    folder = run.folder / "ladder"
    folder.mkdir(exist_ok=True)
    results = {
        rung: [
            run.fit_heads(rung, seed, folder / f"{rung}-seed{seed}.safetensors", afresh=True)
            for seed in SEEDS
        ]
        for rung in RUNGS
    }
    write_whole(folder / "ladder.json", json.dumps(results, indent=1).encode())
    names = list(results["A0"][0])
    lines = [["Rung", *names], ["---"] * (len(names) + 1)]
    for rung, runs in results.items():
        columns = np.array([[figures[name] for figures in runs] for name in names])
        lines.append([rung, *(f"{c.mean():.4f} ± {c.std(ddof=1):.4f}" for c in columns)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
