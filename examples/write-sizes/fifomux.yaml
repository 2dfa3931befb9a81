rules:
  - match: write-sizes
    stat: [count, buckets]
