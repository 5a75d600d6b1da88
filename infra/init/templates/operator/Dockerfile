# BASE is your name for Soloist's base image. docs/image.md in Soloist's package says how to build it.
ARG BASE=soloist:1
FROM ${BASE}
COPY watches.yaml ${HOME}/watches.yaml
COPY roles/ ${HOME}/roles/
