rules:
  - match: offcpu
    columns: ["tag:process", value]
    scale: 1e-9  # nanoseconds to seconds
