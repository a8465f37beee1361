"""The rules once more, in plain Python with sets. It shares no logic with the package."""

import itertools

import numpy as np


class ReferenceGame:
    def __init__(self, rules):
        self.rules, self.size = rules, rules.size
        self.points = list(itertools.product(range(self.size), repeat=2))
        self.board = {p: colour for p, colour in zip(self.points, rules.starting_stones, strict=True) if colour}
        self.to_play = 1 if rules.first_player == "black" else -1
        self.previous, self.captured = None, set()
        self.passes = self.moves = 0

    def around(self, point):
        row, column = point
        beside = [(row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)]
        return [(r, c) for r, c in beside if 0 <= r < self.size and 0 <= c < self.size]

    def region(self, start, belongs):
        """The connected points that `belongs` accepts, and the points that border them."""
        inside, border, todo = {start}, set(), [start]
        while todo:
            for point in self.around(todo.pop()):
                if not belongs(point):
                    border.add(point)
                elif point not in inside:
                    inside.add(point)
                    todo.append(point)
        return inside, border

    def after(self, point):
        """The board after a stone on `point`, or None if that is illegal."""
        if point in self.board or (self.rules.recapture == "ban" and point in self.captured):
            return None
        board = {**self.board, point: self.to_play}
        for beside in self.around(point):
            if board.get(beside) == -self.to_play:
                chain, border = self.region(beside, lambda p: board.get(p) == -self.to_play)
                if border <= board.keys():
                    for stone in chain:
                        del board[stone]
        _, border = self.region(point, lambda p: board.get(p) == self.to_play)
        return None if border <= board.keys() or board == self.previous else board

    def legal(self):
        return [self.after(point) is not None for point in self.points] + [True]

    def play(self, action):
        is_pass = action == self.size**2
        board = self.board if is_pass else self.after(self.points[action])
        self.captured = self.board.keys() - board.keys()
        self.previous, self.board = self.board, board
        self.passes = self.passes + 1 if is_pass else 0
        self.moves += 1
        self.to_play = -self.to_play

    def is_over(self):
        return self.passes == 2 or self.moves == self.rules.max_moves

    def grid(self, colours):
        return np.reshape([colours.get(point, 0) for point in self.points], (self.size, self.size))

    def owners(self):
        owners, left = dict(self.board), set(self.points) - self.board.keys()
        while left:
            region, border = self.region(left.pop(), lambda p: p not in self.board)
            left -= region
            if len(colours := {self.board[p] for p in border}) == 1:
                owners |= dict.fromkeys(region, colours.pop())
        return owners

    def forms(self, symbol, colour):
        own = self.grid(self.board) == colour
        marks = np.array([list(row) for row in symbol.shape.split()])
        for side, turns in itertools.product((marks, marks.T), range(4)):
            shape = np.rot90(side, turns)
            windows = np.lib.stride_tricks.sliding_window_view(own, shape.shape)
            if ((windows == (shape == "X")) | (shape == "?")).all((2, 3)).any():
                return True
        return False

    def score(self):
        rules, last, total = self.rules, self.size - 1, -self.rules.komi
        owners = self.owners()
        for colour in (1, -1):
            area = {point for point, owner in owners.items() if owner == colour}
            points = len(area)
            if {(0, 0), (0, last), (last, 0), (last, last)} <= area:
                points += rules.corner_bonus + rules.centre_bonus * ((last / 2, last / 2) in area)
            points += rules.symbol_bonus * sum(self.forms(symbol, colour) for symbol in rules.symbols)
            while area:
                area -= self.region(next(iter(area)), area.__contains__)[0]
                points -= rules.group_tax
            total += colour * points
        return total
