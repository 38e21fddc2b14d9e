"""Everything that users call, small and large. A step is an observation and a table of 256 rows."""

import argparse

from benchmarks.calls import commands, served

from nextview_client import Client
from nextview_server.bench.process import server_process

SERVED = (served.scenes, served.candidates, served.options, served.depth, served.stateless, served.long_scene)
PARTS = {part.__name__: part for part in (*SERVED, commands.start_up, commands.plan, commands.training)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["all", *PARTS])
    names = parser.parse_args().parts
    chosen = [part for name, part in PARTS.items() if name in names or "all" in names]
    if calls := [part for part in chosen if part in SERVED]:
        with server_process() as server, Client(server.address) as client:
            for part in calls:
                print(part.__name__)
                part(client)
    for part in chosen[len(calls) :]:
        print(part.__name__)
        part()


if __name__ == "__main__":
    main()
