rules:
  - match: disk-latency
    stat: [count, p50, p99]
    scale: 0.001  # microseconds to milliseconds
