rules:
  - match: interrupts
    cumulative: true
    stat: [rate]
