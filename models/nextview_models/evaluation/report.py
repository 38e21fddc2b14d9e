"""An evaluation's results, as JSON and as one HTML file that needs no other."""

import base64
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import jinja2

from nextview_models.evaluation.plots import blunder_picture, topic_chart
from nextview_models.evaluation.run import Outcome
from nextview_models.evaluation.tally import Table, Topic, summarise
from nextview_models.planning.planner import PlannerInfo

_WORST_TABLES = 5


@dataclass(frozen=True)
class Report:
    checkpoint: PlannerInfo
    outcomes: Sequence[Outcome]
    skipped: Sequence[str] = ()  # why each mesh that is left out could not be used

    @cached_property
    def tables(self) -> dict[Topic, Table]:
        return summarise([outcome.tally for outcome in self.outcomes])

    def json(self) -> str:
        figures = {topic.key: table for topic, table in self.tables.items()}
        content = {
            "checkpoint": self.checkpoint,
            "seed": self.outcomes[0].case.seed,
            "figures": figures,
            "scenes": [
                {
                    "number": outcome.case.number,
                    "mesh": outcome.case.mesh and str(outcome.case.mesh),
                    "worst_regret": outcome.worst and outcome.worst.regret,
                }
                for outcome in self.outcomes
            ],
            "skipped": self.skipped,
        }
        return json.dumps(content, indent=1, default=asdict)

    def html(self) -> str:
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader("nextview_models.evaluation", ""), autoescape=True
        )
        pages.filters["png"] = lambda png: "data:image/png;base64," + base64.b64encode(png).decode()
        pages.filters["number"] = number
        blunders = [(outcome.case, outcome.worst) for outcome in self.outcomes if outcome.worst]
        return pages.get_template("report.html").render(
            report=self,
            blunders=sorted(blunders, key=lambda pair: -pair[1].regret)[:_WORST_TABLES],
            columns_of=columns_of,
            topic_chart=topic_chart,
            blunder_picture=blunder_picture,
        )


def columns_of(table: Table) -> list[str]:
    return list(dict.fromkeys(column for cells in table.values() for column in cells))


def number(value: float, topic: Topic) -> str:
    return f"{value:.1e}" if topic.largest else f"{value:z.3f}"
