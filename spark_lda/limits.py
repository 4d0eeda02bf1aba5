"""Every limit on input and settings. Past one, a job refuses before it allocates anything."""

TOPICS = 32_767  # a token's topic is 16 bits, and a sparse cell keeps 15 bits for it
JOINT_TOPICS = 1_000  # every pair of which has a count
CHAINS = 32
SHARDS = 4_096
SLICES = 256
DIMENSIONS = 8_192  # of an embedding
LINKED = 1_000  # documents with one value of --link-column
SENSES = 127  # for one word
CONTEXTS = 100_000  # on which one word is fitted; its counts stay exact in float32
WINDOW = 50
ALTERNATIONS = 1_000
COUNT = 2**31 - 1  # one row's count; also one term's total times the number of snapshots
SHARD_TOKENS = 2**31 - 1  # and so one document's or relation's tokens
TERM_CHARACTERS = 1_000
TEXT_BYTES = 2**28  # one document, or the line or the value that holds it in a file
HELD_BYTES = 2**30  # text that cannot be streamed: a line, a JSON value, or a file read whole
COMPARED_PAIRS = 25_000_000  # of topics, between two models
SMALL_TABLE_BYTES = 2**26  # one that an option names, such as --seed-words
GROUP_SHARES = 200_000  # groups times topics, in one answer to --by
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-6, 1e4  # products of these stay well inside float32
