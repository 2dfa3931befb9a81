rules:
  - match: signals
    columns: ["tag:signal", "tag:sender", value]
