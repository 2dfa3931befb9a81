rules:
  - match: oncpu
    top: 10
