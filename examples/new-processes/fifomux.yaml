rules:
  - match: new-processes
    chunks: 3
    max_series: 500  # a build can start thousands of test programs, each with its own name
