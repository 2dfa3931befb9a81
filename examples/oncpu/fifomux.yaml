rules:
  - match: oncpu
    columns: ["tag:process", value]
    top: 10
