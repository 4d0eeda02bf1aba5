"""BERTopic on given vectors, with its outliers reassigned. Arguments: FILE TOPICS SEED RESULT.

Its time leaves out its imports, which load PyTorch, and includes the compiling that UMAP does in
every process.
"""

import sys
import time

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq


def main(file: str, topics: str, seed: str, result: str) -> None:
    from bertopic import BERTopic
    from sklearn.feature_extraction.text import CountVectorizer

    began, table = time.perf_counter(), pq.read_table(file)
    texts = table["text"].to_pylist()
    vectors = pc.list_flatten(table["embedding"]).to_numpy().reshape(len(texts), -1).copy()
    np.random.seed(int(seed))  # A seed for UMAP itself would hold it to one core.
    counter = CountVectorizer(stop_words="english")
    model = BERTopic(nr_topics=int(topics) + 1, vectorizer_model=counter)  # One is the outliers.
    clusters, _ = model.fit_transform(texts, vectors)
    if -1 in clusters:
        clusters = model.reduce_outliers(texts, clusters, strategy="embeddings", embeddings=vectors)
        model.update_topics(texts, topics=clusters, vectorizer_model=counter)
    top = [[term for term, _ in terms] for terms in model.get_topics().values()]
    np.savez(result, clusters=clusters, top=top, seconds=time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
