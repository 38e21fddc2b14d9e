# docker build -t nextview .                          CUDA. torch's wheels hold its libraries.
# docker build -t nextview --build-arg VARIANT=cpu .  CPU only.
FROM python:3.11-slim-bookworm

ARG VARIANT=cuda
ARG TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/nextview/bin:$PATH \
    PIP_NO_CACHE_DIR=1 \
    NUMBA_CACHE_DIR=/var/lib/nextview/kernels

RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/nextview nextview

COPY deploy/image/requirements.txt deploy/image/install.sh deploy/image/healthcheck.py /opt/nextview/
RUN sh /opt/nextview/install.sh /opt/nextview "$VARIANT" "$TORCH_CPU_INDEX"

COPY pyproject.toml README.md /usr/src/nextview/
COPY client /usr/src/nextview/client
COPY models /usr/src/nextview/models
COPY server /usr/src/nextview/server
RUN pip install --no-deps /usr/src/nextview && pip check

USER 10001:10001
WORKDIR /var/lib/nextview
# numba reads its cache only from a folder that it can also write to, so the server's own user fills it.
COPY deploy/image/compile_kernels.py /opt/nextview/
RUN python /opt/nextview/compile_kernels.py

# Beyond loopback the server insists on NEXTVIEW_TOKEN or client certificates.
ENV NEXTVIEW_LISTEN=0.0.0.0:50051 \
    NEXTVIEW_METRICS=0.0.0.0:9464 \
    NEXTVIEW_LOG_JSON=true \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
EXPOSE 50051 9464
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s CMD ["python", "/opt/nextview/healthcheck.py"]
ENTRYPOINT ["nextview"]
CMD ["serve"]
