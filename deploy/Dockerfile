# From the top of the checkout: docker build -f deploy/Dockerfile -t dfe .
FROM python:3.11-slim-bookworm AS build
WORKDIR /checkout
COPY pyproject.toml constraints.txt README.md ./
COPY src src
RUN python -m venv /opt/dfe \
    && /opt/dfe/bin/pip install --no-cache-dir --constraint constraints.txt '.[aws,cluster,db,openbao]'

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home dfe && install -d -o dfe -m 700 /var/lib/dfe /var/lib/dfe-archive
COPY --from=build /opt/dfe /opt/dfe
ENV PATH=/opt/dfe/bin:$PATH DFE_DATA=/var/lib/dfe DFE_LISTEN=0.0.0.0:8000 DFE_LISTENERS_HTTP=0.0.0.0:8080
USER 10001
VOLUME /var/lib/dfe
EXPOSE 8000 8080
ENTRYPOINT ["dfe"]
CMD ["serve"]
