# The configuration that the service files use. See fifomux.yaml(5).
# Try a change with:  fifomux --check --config THIS-FILE
# Then reload the service. No FIFO is closed, and a faulty file changes nothing.

inputs:
  # Each FIFO here is a metric, named after it. A FIFO in a subdirectory takes that
  # subdirectory's name as its source. On Linux this is the same place as /run/fifomux.
  - /var/run/fifomux
  # On illumos, give zones their subdirectories here, where they last through a reboot.
  # - /var/fifomux

sinks:
  - stdout  # which is the service's log: put a receiver in its place
  # - wavefront://proxy:2878
  # - graphite://carbon:2003
  # - prometheus://127.0.0.1:9464
  # - prometheus+http://victoria:8428
  # - otlp+http://collector

# Without this, every block that a tracer prints is sent as it comes.
# interval: 1m

# prefix: tracing
# tags: {site: ams}

# Points about fifomux itself: rows read, lines skipped, points dropped.
# self_metrics: true

# Settings for some inputs only. Each of the examples comes with its rule.
# rules:
#   - {match: interrupts, stat: [rate]}
#   - {match: oncpu, columns: ["tag:process", value], top: 10}
