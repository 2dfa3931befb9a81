rules:
  - match: m
    sections: {reads: "^reads:", writes: "^writes:", errors: "^errors:"}
