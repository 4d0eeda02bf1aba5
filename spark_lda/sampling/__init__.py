"""The samplers: Numba kernels over plain arrays. Nothing here imports Spark.

``lda`` trains topics (start at ``lda.shard``) and infers those of new documents (``lda.folding``).
``hdp`` induces one word's senses (start at ``hdp.chain``). ``primitives`` has what both are built
from, and ``bags`` the documents that LDA takes.

In LDA's formulas, n_dk counts the tokens of document d in topic k, n_wk those of term w in topic k,
and n_k all those in topic k. V is the size of the vocabulary. A block is ``simd.LANES`` (16)
neighbouring cells of an array, which one vector holds.
"""
