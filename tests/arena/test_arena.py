import csv
import json

import numpy as np
import pytest
from conftest import TINY

from tibgo_jax import Game, Rules, UserError, evaluate, read_sgf
from tibgo_jax.arena import tournament
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.arena.matches import Schedule, play_match
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.base.hardware import devices, memory
from tibgo_jax.game import referee
from tibgo_jax.players import specs
from tibgo_jax.players.player import RandomPlayer

SMALL = Rules.tibetan(5)


class Watched(RandomPlayer):
    def __init__(self, name):
        super().__init__(name)
        self.turns, self.shapes = [], set()

    def choose(self, key, states, games):
        self.turns += [(game.number, int(colour)) for game, colour in zip(games, states.to_play, strict=False)]
        self.shapes.add(len(states.to_play))
        return super().choose(key, states, games)


@pytest.mark.slow
def test_pairs_share_an_opening_swap_colours_and_each_side_sees_only_its_own_turns():
    first, second = Watched("first"), Watched("second")
    games = sorted(play_match(Game(SMALL), (first, second), Schedule(21, [0], 3, 4)), key=lambda game: game.number)
    assert [game.number for game in games] == list(range(21))  # on eight boards, so they were refilled
    assert set(first.turns) == {(n, WHITE if n % 2 else BLACK) for n in range(21)}
    assert set(second.turns) == {(n, BLACK if n % 2 else WHITE) for n in range(21)}
    assert len(first.turns) + len(second.turns) == sum(len(game.record.moves) - 3 for game in games)
    assert first.shapes == second.shapes == {4}
    openings = [game.record.events[:3] for game in games]
    assert openings[0:20:2] == openings[1::2] and len(set(openings)) == 11
    for game in games:
        state = game.record.state()
        lead = float(referee.score(SMALL, state).total)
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

    def batch(name, **options):
        player = tournament.load_player(specs.parse_player(name), game, mesh)
        return tournament._batch(game, (player, player), MatchOptions(**options), mesh)

    monkeypatch.setattr(memory, "available", lambda mesh: 8e9)
    assert (batch("pretrained"), batch("pretrained,sims=100000")) == (64, 4)
    with pytest.raises(UserError, match="searching 64 boards needs"):
        batch("pretrained,sims=100000", batch=64)


def test_openings_are_drawn_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr("tibgo_jax.arena.matches._OPENINGS_AT_ONCE", 2)
    (match,) = evaluate("random", "random", games=12, rules=Rules.tibetan(5), quiet=True).matches
    openings = [game.record.events[:4] for game in match.games]
    assert openings[::2] == openings[1::2] and len(set(openings)) == 6
