# The images for every pod but the engines. For calibrated modes on AMD, give a BASE that has ROCm's torch.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE} AS source
WORKDIR /src
COPY pyproject.toml constraints.txt requirements-light.txt README.md ./
COPY conf conf
COPY k8s_templates k8s_templates
COPY load_tests load_tests
COPY runner runner
RUN useradd --uid 10001 --create-home modelyard
CMD ["modelyard", "--help"]

FROM source AS light
RUN pip install --no-cache-dir --constraint constraints.txt --requirement requirements-light.txt \
    && pip install --no-cache-dir --no-deps .
USER 10001
WORKDIR /home/modelyard

FROM source AS full
# A torch that the base brings is built for its GPUs, and our pin would replace it with PyPI's.
RUN if pip show --quiet torch; then sed -i -E '/^(torch|triton)==/d' constraints.txt; fi \
    && pip install --no-cache-dir --constraint constraints.txt .
USER 10001
WORKDIR /home/modelyard
