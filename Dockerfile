FROM python:3.14-slim-trixie AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY fcdash fcdash
COPY assets assets
RUN python -m venv /opt/fcdash \
    && /opt/fcdash/bin/pip install --no-cache-dir --constraint constraints.txt ".[dask]"
# A quarter of the size is never used. numpy.testing imports from NumPy's tests, so those stay.
RUN /opt/fcdash/bin/pip uninstall --yes pip setuptools \
    && find /opt/fcdash -type d -name tests -not -path '*/numpy/*' -prune -exec rm -r {} + \
    && find /opt/fcdash -name '*.js.map' -delete

FROM python:3.14-slim-trixie
# Chromium and the fonts print PDF files; tini reaps the processes that Chromium leaves.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends chromium fonts-liberation tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home fcdash \
    && install --directory --owner fcdash --mode 700 /workspace
COPY --from=build /opt/fcdash /opt/fcdash
WORKDIR /app
COPY app.py gunicorn.conf.py ./

ENV PATH=/opt/fcdash/bin:$PATH FCDASH_HOME=/workspace
USER 1000
VOLUME /workspace
EXPOSE 8050
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8050); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--"]
CMD ["gunicorn", "app:server", "--bind", "0.0.0.0:8050"]
