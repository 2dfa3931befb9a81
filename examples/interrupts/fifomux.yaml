rules:
  - match: interrupts
    stat: [rate]
