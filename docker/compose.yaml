# A standalone master and two workers, and a job on them:
#   docker compose -f docker/compose.yaml run --rm --use-aliases job
name: spark-lda

x-image: &image
  image: spark-lda
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # Every container must see the input and the output at the same path.
  volumes:
    - data:/data

services:
  master:
    <<: *image
    command: spark-class org.apache.spark.deploy.master.Master --host master
    ports:
      - 127.0.0.1:8080:8080

  worker:
    <<: *image
    command: >-
      spark-class org.apache.spark.deploy.worker.Worker
      --cores 1 --memory 2g --work-dir /tmp/work spark://master:7077
    deploy:
      replicas: 2
    depends_on: [master]

  job:
    <<: *image
    profiles: [job]
    command: >-
      spark-submit --master spark://master:7077 --conf spark.driver.host=job
      /opt/spark-lda/jobs/generalize.py
      --input /opt/spark-lda/examples/pairs.tsv --output /data/demo --topics 8 --shards 2
    depends_on: [worker]

volumes:
  data:
