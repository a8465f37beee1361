"""The `knowledge` planes, beside the plain Python rules."""

import jax
import numpy as np
import pytest
from boards import step
from reference import ReferenceGame

from tibgo_jax import Game, Rules, UserError


def liberties(reference, board, point):
    return len(reference.region(point, lambda other: board.get(other) == board[point])[1] - board.keys())


def read_by_hand(reference):
    """For each plane that needs reading, its points."""
    board, mover, last, planes = reference.board, reference.to_play, reference.size - 1, {}
    owners, sides = reference.owners(), {mover: "own", -mover: "opponent"}
    for point in reference.points:
        names = []
        if point in board:
            count = liberties(reference, board, point)
            names.append(f"{sides[board[point]]}_liberties_{count if count < 4 else 'more'}")
        else:
            around = {board.get(beside) for beside in reference.around(point)}
            names += [f"{side}_eyes" for colour, side in sides.items() if around == {colour}]
        if after := reference.after(point):
            if taken := len(board.keys() - after.keys()):
                names.append(f"captures_{taken if taken < 3 else 'more'}")
            elif liberties(reference, after, point) == 1:
                names.append("self_atari")
        if set(point) <= {0, last} and point in owners:
            names.append(f"{sides[owners[point]]}_corners")
        for name in names:
            planes.setdefault(name, set()).add(point)
    return planes


@pytest.mark.slow
@pytest.mark.parametrize(("size", "games"), [(5, 20), (9, 2), (19, 1)])
def test_the_planes_say_what_a_reading_of_the_board_says(size, games):
    game, rng, seen = Game(Rules.tibetan(size, max_moves=size**2 + 60), "knowledge"), np.random.default_rng(0), set()
    observe, read_names = jax.jit(game.observe), game.plane_names[:16]
    for _ in range(games):
        state, reference = game.init(), ReferenceGame(game.rules)
        while not reference.is_over():
            if size < 19 or reference.moves % 20 == 0:
                planes, expected = np.asarray(observe(state)), read_by_hand(reference)
                found = {name: set(map(tuple, np.argwhere(planes[..., i]))) for i, name in enumerate(read_names)}
                assert {name: points for name, points in found.items() if points} == expected
                seen |= expected.keys()
            points = (int(p) for p in rng.permutation(size**2) if reference.after(reference.points[p]))
            action = next(points, size**2)
            state = step(game, state, action)
            reference.play(action)
    assert seen == set(read_names) or size == 19


@pytest.mark.slow
def test_planes_of_the_same_name_are_the_same_in_both_sets():
    knowing, plain = Game(Rules.tibetan(5), "knowledge"), Game(Rules.tibetan(5))
    state, shared, seen = plain.init(), knowing.plane_names[16:], set()
    for action in (0, 1, 25, 5, 12):  # the fourth move captures
        state = step(plain, state, action)
        theirs = plain.observe(state)[..., [plain.plane_names.index(name) for name in shared]]
        np.testing.assert_array_equal(knowing.observe(state)[..., 16:], theirs)
        seen |= {name for name, is_set in zip(shared, theirs.any((0, 1)), strict=True) if is_set}
    assert seen == set(shared)


def test_an_unknown_set_of_planes_is_refused():
    with pytest.raises(UserError, match="did you mean 'knowledge'"):
        Game(Rules.tibetan(), "knowlege")
