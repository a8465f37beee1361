# An invented variant, to show how one is written. Use it with `--rules`, or under `rules:` in a config.
base: tibetan
size: 9
black_stones: [C3, G7, E5]
white_stones: [C7, G3]
komi: 4
symbols:
  # Made up: no source that we know gives the stone shapes of the Eight Auspicious Symbols.
  - name: made-up ring
    shape: |
      ? X ?
      X . X
      X X X
