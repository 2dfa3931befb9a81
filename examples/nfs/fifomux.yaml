rules:
  - match: nfs
    ratios:
      - {name: avg_ms, of: ns, per: ops, scale: 1e-6}
  - {match: nfs, aggregation: ns, drop: true}  # only the ratio needs it
  - {match: nfs, aggregation: slowest, rename: slowest_ms, scale: 1e-6}
  - {match: nfs, aggregation: bytes, rename: mb, stat: [rate], scale: 1e-6}
