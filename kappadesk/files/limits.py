"""How much one reading may hold. Past a limit the input is refused before the work grows."""

MIB = 1024 * 1024

FILE_BYTES = 512 * MIB
UNPACKED_BYTES = 1024 * MIB
ROWS = 2_000_000
COLUMNS = 1_000
CELLS = 30_000_000
CELL_CHARACTERS = 10_000_000
NESTING = 64
ID_CHARACTERS = 200
NAME_CHARACTERS = 100
