FROM python:3.13-slim

# The workspace belongs to the runner's user, and git distrusts another user's repository.
# The setting is the system's because the runner replaces HOME.
RUN if ! command -v git; then \
      apt-get update && apt-get install -y --no-install-recommends git && \
      rm -rf /var/lib/apt/lists/*; \
    fi && \
    git config --system safe.directory '*'

COPY requirements.lock /opt/source/
COPY host/install.sh host/precompile.py /opt/source/host/
COPY gate /opt/source/gate
# The packages' own tests and type stubs are never used. Without debug ranges, compiled files are
# smaller, and a traceback names lines but not columns.
RUN bash /opt/source/host/install.sh /opt/gate && \
    find /opt/gate/lib \( -name tests -o -name benchmarks -o -name '*.pyi' \) \
      -prune -exec rm -r {} + && \
    /opt/gate/bin/python -I -X no_debug_ranges /opt/source/host/precompile.py

# No shell, which would drop inputs with a hyphen in their name. With -I, no file in the workspace
# can stand in for one of the gate's modules.
ENTRYPOINT ["/opt/gate/bin/python", "-I", "-m", "gate"]
CMD ["action"]
