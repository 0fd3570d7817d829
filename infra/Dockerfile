# Build from the repository's root: docker build -f infra/Dockerfile .
FROM python:3.12-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && rm -rf /src \
    && useradd --create-home emberline \
    && install --directory --owner emberline /data

USER emberline
ENV EMBERLINE_STORE=/data/brains HF_HOME=/data/models
VOLUME /data
ENTRYPOINT ["emberline"]
CMD ["worker"]
