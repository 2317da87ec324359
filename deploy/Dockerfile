FROM python:3.11.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/requirements.lock
COPY requirements.lock /opt/
# PyPI's PyTorch brings gigabytes of CUDA. The GPU is vLLM's, in its own container.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
RUN --mount=target=/source,rw pip install /source

# vLLM's image has this user too, so it can read the model that is written here.
RUN useradd --uid 2000 --gid 0 --create-home --home-dir /var/lib/eni eni
USER 2000:0
WORKDIR /var/lib/eni
ENV HOME=/var/lib/eni
CMD ["eni", "--help"]
