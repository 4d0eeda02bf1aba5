# docker build -f docker/Dockerfile -t spark-lda .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/spark-lda
COPY pyproject.toml README.md ./
COPY spark_lda spark_lda
COPY jobs jobs
COPY conf conf
COPY examples examples
COPY docker/entrypoint.sh ./
RUN pip install --no-cache-dir . \
    && rm -r spark_lda \
    && ln -s "$(python -c 'import pyspark; print(pyspark.__path__[0])')" /opt/spark \
    && useradd --uid 185 --create-home spark \
    && install --directory --owner spark /data

ENV SPARK_HOME=/opt/spark
USER 185
WORKDIR /data
ENTRYPOINT ["tini", "--", "/opt/spark-lda/entrypoint.sh"]
CMD ["spark-lda", "--help"]
