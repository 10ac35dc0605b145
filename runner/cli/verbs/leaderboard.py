from argparse import Namespace

from runner.arena.standings import best_first, leaderboard
from runner.cli.configured import site_settings
from runner.cli.output import Output
from runner.errors import InputError, suggest
from runner.registry.registry import Registry
from runner.reports.text import plain_table

_KEY = (
    "Only a model with a rating has a rank. It is one more than the number of models whose whole interval is higher.\n"
    "An outside model is named in imported votes, and is no submission here."
)


def main(arguments: Namespace, output: Output) -> None:
    registry, arena = Registry.open(create=False), site_settings(arguments).arena
    if arena.anchor:
        known = registry.votes.tallies()
        if known and arena.anchor.lower() not in known:
            raise InputError(f"The anchor {arena.anchor} has had no battle.", suggest(arena.anchor, known))
    rows = leaderboard(registry, arena, ranking_group=arguments.group)
    names = registry.browsing.display_names([row["submission_id"] for row in rows])
    table = [
        [
            row["rank"],
            row["submission_id"],
            *([names.get(row["submission_id"])] if names else []),
            row["status"],
            None if row["celo_rating"] is None else f"{row['celo_rating']:.0f}",
            row["celo_interval"] and "{:.0f} to {:.0f}".format(*row["celo_interval"]),
            row["num_battles"],
            None if row["win_ratio"] is None else f"{row['win_ratio']:.1%}",
            row["celo_note"],
        ]
        for row in best_first(rows)
    ]
    heading = [
        "RANK",
        "MODEL",
        *(["NAME"] if names else []),
        "STATUS",
        "RATING",
        "95% INTERVAL",
        "BATTLES",
        "WINS",
        "NOTE",
    ]
    text = f"{plain_table([heading, *table])}\n\n{_KEY}" if rows else "No votes yet. `serve` has a voting page."
    output.result({"rows": rows}, text)
