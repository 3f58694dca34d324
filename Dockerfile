# No image has been built from this file: docs/deploy.md says what was checked.

FROM python:3.15-slim AS build

# Any of postgres, s3 and gpu, separated by commas.
ARG EXTRAS=postgres,s3
# One more package to install, if any.
ARG ALSO=""

WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY rolecall rolecall
COPY registry registry
COPY playground playground
COPY workers workers
COPY templates templates
RUN python -m venv /opt/rolecall \
    && /opt/rolecall/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]" ${ALSO:+"$ALSO"}


FROM python:3.15-slim

# A new volume takes the owner of the folder that it is mounted on.
RUN groupadd --gid 10001 rolecall \
    && useradd --uid 10001 --gid 10001 --home-dir /data --no-create-home rolecall \
    && install -d -m 700 -o 10001 -g 10001 /data
COPY --from=build /opt/rolecall /opt/rolecall

ENV PATH=/opt/rolecall/bin:$PATH
ENV ROLECALL_HOME=/data HF_HOME=/data/hub

USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000

HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]

CMD ["rolecall", "serve", "--host", "0.0.0.0", "--port", "8000"]
