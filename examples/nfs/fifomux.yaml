rules:
  - match: nfs
    columns: [key, "value:ops", "value:ns", "value:ms", "value:mb"]
    ratios:
      - {name: avg_ms, of: ns, per: ops, scale: 1e-6}
  - {match: nfs, aggregation: ns, drop: true}  # only the ratio needs it
  - {match: nfs, aggregation: ms, stat: [max], scale: 1e-6}
  - {match: nfs, aggregation: mb, stat: [rate], scale: 1e-6}
