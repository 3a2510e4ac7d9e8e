"""The most that Tesela accepts. Each limit lies well above real use; see `docs/limits.md`."""

CLASSES = 1_000
FEATURES = 5_000
SAMPLES = 50_000_000  # pixels trained on
SCENES = 10_000  # trained on
TREES = 10_000  # in a forest, or rounds of boosting
NODES = 200_000_000  # splits and leaves, in all trees
CANDIDATES = 500  # in a search
DRAWN_SAMPLES = 100_000  # by `tesela sample`

WINDOW = 255  # pixels a side, of context and position index
TEXTURE_WINDOW = 63
SMOOTHING_WINDOW = 101
GREY_LEVELS = 64
HARMONICS = 6
FORMULAS = 300  # indices and expressions in one model
FORMULA_BYTES = 2**30  # all of them on every date, for the smallest tile and its halo
EXPRESSION_LENGTH = 1_000  # characters
EXPRESSION_DEPTH = 50

MODEL_BYTES = 8 * 2**30  # a model file, unpacked
SMALL_MODEL_BYTES = 64 * 2**20  # up to which it may be packed however tightly
PACKING = 100  # beyond that, its size unpacked over its size on disk
HEADER_BYTES = 16 * 2**20  # the JSON in a model file
HEADER_VALUES = 500_000
HEADER_OBJECTS = 50_000

CONFIG_BYTES = 2**20  # with its aliases written out, as for the next
CONFIG_VALUES = 50_000
NESTING = 20  # levels of a config, or of a model's JSON
