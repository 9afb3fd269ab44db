"""A toy kernel with several cases, whose best tile grows with the case."""

TILES = (16, 32, 64, 128)
SPACE = f'parameters {{ name: "tile" ints: {list(TILES)} }}'
# Padding is paid for, and so is each tile's start.
TIME = "echo time_us=$(( (m + tile - 1) / tile * (tile + 8) ))"


def time_us(m, tile):
    return -(-m // tile) * (tile + 8)


def cases(*all_values):
    return "".join(f'cases {{ values: "{values}" }}\n' for values in all_values)


def tune(bench, more, *flags, **settings):
    """Writes the study and searches all of it."""
    bench.study(more, **{"space": SPACE, "baseline": "tile=16", "measure": TIME, **settings})
    bench.search(*flags)
