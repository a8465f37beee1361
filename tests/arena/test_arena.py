import csv
import dataclasses
import json
import types

import jax.numpy as jnp
import numpy as np
import pytest
from conftest import TINY
from jax import lax

from tibgo_jax import Game, Rules, UserError, evaluate, read_sgf
from tibgo_jax.arena import device_loop, host_loop, tournament
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.arena.matches import Schedule
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.base.hardware import devices, memory
from tibgo_jax.game import moves, referee
from tibgo_jax.players import specs
from tibgo_jax.players.player import DevicePlayer
from tibgo_jax.records.counting import count

SMALL = Rules.tibetan(5)


@dataclasses.dataclass(frozen=True)
class Nearest:
    """Plays the point nearest to the one that its weights name, and passes from move `moves` on."""

    cheats: bool = False

    def __call__(self, weights, key, states):
        options = lax.map(moves.legal, states)[:, :-1] | self.cheats
        point = jnp.where(options, abs(jnp.arange(25) - weights["point"]), 99).argmin(-1)
        passes = ~options.any(-1) | (states.move_count >= weights["moves"] + states.stones.argmax(-1))
        return types.SimpleNamespace(action=jnp.where(passes, 25, point))


def nearest(point, mesh, cheats=False):
    return DevicePlayer(f"near {point}", Nearest(cheats), {"point": point, "moves": 6}, SMALL.komi, mesh)


def by_number(games):
    return sorted(games, key=lambda game: game.number)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shards", "batch", "opening", "cheats"), [(1, 1, 3, False), (2, 6, 4, False), (2, 4, 3, True)]
)
def test_the_device_plays_the_games_that_the_host_does(shards, batch, opening, cheats):
    mesh = devices.board_mesh(shards)
    players, schedule = (nearest(0, mesh), nearest(24, mesh, cheats)), Schedule(45, (0,), opening, batch)
    on_device = by_number(device_loop.play(Game(SMALL), players, schedule, mesh))
    assert on_device == by_number(host_loop.play(Game(SMALL), players, schedule))
    assert len({len(game.record.moves) for game in on_device}) > 1
    failures = {game.failure for game in on_device} - {None}
    assert failures == ({"near 24 played E1, which is illegal"} if cheats else set())


@pytest.mark.slow
def test_when_the_host_reads_changes_no_game_and_a_tournament_is_one_program_for_any_komi(monkeypatch):
    def games(komi=-1):
        found = evaluate("random", "random", "rollouts,sims=2", games=100, rules=SMALL.replace(komi=komi), quiet=True)
        return [game for match in found.matches for game in match.games]

    traces, advance = [], device_loop._Program.advance
    monkeypatch.setattr(device_loop._Program, "advance", lambda *all_: traces.append(1) or advance(*all_))
    usual = games()
    monkeypatch.setattr(device_loop, "_SECONDS", 0)
    assert games() == usual
    assert all(game.record.result.startswith("W+") for game in games(komi=90))
    assert len(traces) == 1


@pytest.mark.slow
def test_pairs_share_an_opening_and_swap_colours():
    mesh = devices.board_mesh(2)
    players = tuple(DevicePlayer(name, None, None, SMALL.komi, mesh) for name in ("first", "second"))
    games = by_number(device_loop.play(Game(SMALL), players, Schedule(21, (0,), 3, 4), mesh))
    assert [game.number for game in games] == list(range(21))  # on four boards, so they were refilled
    assert [game.colour for game in games] == [WHITE if number % 2 else BLACK for number in range(21)]
    openings = [game.record.events[:3] for game in games]
    assert openings[0:20:2] == openings[1::2] and len(set(openings)) == 11
    for game in games:
        state = game.record.state()
        lead = count(game.record).lead if game.record.counting else float(referee.score(SMALL, state).total)
        assert state.is_over and game.record.result == referee.result_text(lead)
        assert (game.margin, game.score) == (lead * game.colour, (1 + np.sign(lead) * game.colour) / 2)
        assert game.record.black == ("first" if game.colour == BLACK else "second")


def test_a_player_against_itself_scores_half_within_its_interval():
    match = evaluate("random", "random", games=600, rules=SMALL, quiet=True).matches[0].summary()
    assert match["interval"][0] < 0.5 < match["interval"][1] < match["interval"][0] + 0.1
    assert match["wins"] + match["draws"] + match["losses"] == match["distinct_games"] == 600
    assert match["score"] == pytest.approx((match["score_as_black"] + match["score_as_white"]) / 2)


def test_the_seed_decides_the_games():
    def games(seed):
        return evaluate("random", "random", games=4, seed=seed, rules=SMALL, quiet=True).matches[0].games

    assert games(1) == games(1) != games(2)


@pytest.mark.slow
def test_rollouts_beat_random_and_a_sequential_test_stops_early():
    whole = evaluate("random", "rollouts,sims=40", games=64, rules=SMALL, quiet=True)
    assert whole.matches[0].interval[1] < 0.5 and whole.ratings.elo[1] > 100
    match = evaluate("random", "rollouts,sims=40", games=64, sprt=100, rules=SMALL, quiet=True).matches[0]
    assert match.verdict == -1
    assert [game.number for game in match.games] == list(range(len(match.games))) and len(match.games) < 60


@pytest.mark.slow
def test_repeated_games_add_no_certainty(trained):
    players = f"{trained}@1,sims=0", f"{trained},sims=0"
    short, long = (evaluate(*players, games=games, opening_moves=0, quiet=True).matches[0] for games in (2, 64))
    assert long.summary()["distinct_games"] <= 2
    assert long.interval == pytest.approx(short.interval)


def test_a_ladder_with_json_csv_and_sgf(tibgo, run_copy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "=藏, run]"
    run_copy.rename(name)
    arguments = ("--ladder", "--rungs", 4, "--games", 3, "--json", "--csv", "a.csv", "--sgf", "a.sgf")
    result = tibgo("eval", f"{name},sims=0", "random", *arguments)
    summary = json.loads(result.out)
    assert (result.status, summary["anchor"], summary["rules"]["size"]) == (0, "random", 5)
    rungs = [rating["player"] for rating in summary["ratings"]][:-1]
    assert len(rungs) == 4 and (rungs[0], rungs[-1]) == (f"{name}@1,sims=0", f"{name}@6,sims=0")
    assert len(summary["matches"]) == 4 + 5 and all(match["games"] == 3 for match in summary["matches"])

    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["score"]) for row in rows] == [match["score"] for match in summary["matches"]]
    assert rows[0]["first"] == f"'{rungs[0]}"
    records = read_sgf("a.sgf")
    assert len(records) == 27 and {record.black for record in records} == {*rungs, "random"}


@pytest.mark.slow
def test_players_may_differ_in_search_and_a_pooled_model_plays_any_size(tibgo, trained):
    checkpoint = trained / "checkpoints" / "6"
    result = tibgo("eval", f"{trained},sims=2", f"{checkpoint},sims=2,search=puct", "--games", 2, "--size", 6)
    assert result.status == 0 and "Tibetan 6×6" in result.out and "0 (anchor)" in result.out


@pytest.mark.parametrize(
    ("name", "source", "options"),
    [
        ("runs/a,sims=4, search = puct", "runs/a", {"sims": "4", "search": "puct"}),
        ("my runs/a, b@3,sims=0", "my runs/a, b@3", {"sims": "0"}),
        ("runs/lr=1,width=2/best", "runs/lr=1,width=2/best", {}),
        ("gtp:engine -set a=1,b=2,timeout=5", "gtp:engine -set a=1,b=2", {"timeout": "5"}),
    ],
)
def test_options_come_off_the_end_of_a_name(name, source, options):
    assert specs.split_options(name) == (source, options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("random", "needs two players"),
        ("random rollout", "the built-in players are random, rollouts"),
        ("random rollouts,sim=3", "did you mean 'sims'?"),
        ("random rollouts,sims=-1", "sims: should be greater"),
        ("random random,sims=1", "random takes no options"),
        ("random RUN@9", "no model of iteration 9; it has 1, 2, 3, 4, 5, 6"),
        ("random RUN/models", "is not a run"),
        ("random TINY", "is not a tibgo-jax model file"),
        ("random gtp:no-such-engine", "no program named 'no-such-engine'"),
        ("random random --games 0", "games: should be greater"),
        ("random random --rules tibet", "did you mean 'tibetan'?"),
        ("random random --size 3", "size: should be greater"),
        ("random random --anchor gnugo", "not among the players"),
        ("random random --csv nowhere/a.csv", "there is no folder nowhere"),
    ],
)
def test_mistakes(tibgo, trained, arguments, message):
    words = [word.replace("RUN", str(trained)).replace("TINY", TINY) for word in arguments.split()]
    result = tibgo("eval", *words, "--json")
    assert (result.status, result.out) == (2, "") and message in result.err


def test_the_rules_come_from_the_model_unless_given(trained, tmp_path):
    (tmp_path / "rules.yaml").write_text("size: 7\nkomi: 3\n")
    players = [str(trained), "random"]
    assert line_up(players).rules == SMALL
    assert line_up(players, rules="chinese").rules == Rules.chinese(5)
    assert line_up(players, rules=str(tmp_path / "rules.yaml")).rules == Rules.tibetan(7, komi=3)
    assert line_up(["random", "random"]).rules == Rules.tibetan(9)
    with pytest.raises(UserError, match="2 rungs"):
        line_up(players, ladder=1)


def test_a_deep_search_takes_fewer_boards_at_once_or_is_refused(monkeypatch):
    game, mesh = Game(Rules.tibetan(19)), devices.board_mesh(2)

    def batch(name, batch=None):
        player = tournament.load_player(specs.parse_player(name), game, mesh)
        return tournament.batch_for(game.rules, [player], 100, batch, mesh)

    monkeypatch.setattr(memory, "available", lambda mesh: 8e9)
    assert (batch("pretrained"), batch("pretrained,sims=100000")) == (64, 4)
    with pytest.raises(UserError, match="searching 64 boards needs"):
        batch("pretrained,sims=100000", batch=64)


def test_no_more_boards_are_searched_than_an_engine_has_processes(monkeypatch):
    monkeypatch.setattr(host_loop, "play", lambda game, players, schedule: schedule)
    engine = types.SimpleNamespace(most_games=4)
    options = [MatchOptions(batch=batch) for batch in (2, 32)]
    played = [tournament._play(Game(SMALL), (engine, engine), each, devices.board_mesh(1), 0, ()) for each in options]
    assert [schedule.batch for schedule in played] == [2, 4]
