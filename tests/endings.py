"""Boards at which people would stop, and records of them."""

# X is Black. White's C4, C3, D2 and D1 are dead.
ENDING = """
    . . . . X O O . .
    . . . X . X O . .
    . . . . . X O . .
    . . X . . X X O .
    . X . . X X X O .
    . . O . X O O O .
    . . O X X X X O .
    . . . O X O O O .
    . . . O X X O . ."""
# Black's A9 and White's C9 share their last two liberties.
SEKI = """
    X . O O O . X O .
    X X X X X X X O O
    O O O O O O O O .
    . O . O . O O O O
    O O O O O O O O O
    O O O O O O O X X
    X X X X X X X X X
    X . X . X . X . X
    X X X X X X X X X"""
AN_EYE_EACH = """
    . X . O . O X . X
    X X X O O O X X X
    O O O X X X X . X
    . O O X . X X X X
    O O O X X X X X X
    . O O O O O O O O
    O O O O O O O O O
    O . O . O . O . O
    O O O O O O O O O"""

# Black's three stones in the middle have one liberty, at G5, where a friend is near. Black plays A1 instead.
BLUNDER = """(;SZ[9]RU[Tibetan]KM[-1]PL[B]AB[de][ee][fe][gc][cg][he][hg][hd][eh]AW[ce][dd][ed][fd][df][ef][ff][cc]
    ;B[ai];W[ge];B[hf])"""


def game(diagram, root, ending=";W[];B[]"):
    marks = diagram.split()
    letters = ["abcdefghi"[point % 9] + "abcdefghi"[point // 9] for point in range(81)]
    black, white = ("".join(f"[{letters[p]}]" for p in range(81) if marks[p] == colour) for colour in "XO")
    return f"(;SZ[9]{root}AB{black}AW{white}{ending})"
