rules:
  - match: offcpu
    scale: 1e-9  # nanoseconds to seconds
