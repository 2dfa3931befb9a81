# For promtool. Each alert is quiet before its fault, fires for that alone, and ends after it.
rule_files: [../../../examples/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'fifomux_input_up{source="db7", input="io"}', values: 1x9 0x9 1x9}
      - {series: 'fifomux_input_up{source="db7", input="cpu"}', values: 1x9 0x2 1x19}
    alert_rule_test:
      - {eval_time: 13m, alertname: FifomuxTracerDead}
      - eval_time: 16m
        alertname: FifomuxTracerDead
        exp_alerts:
          - exp_labels: {source: db7, input: io, severity: critical}
            exp_annotations: {summary: "db7: nothing prints into io"}
      - {eval_time: 21m, alertname: FifomuxTracerDead}

  - interval: 1m
    input_series:
      - {series: 'fifomux_input_tracer_drops_total{source="db7", input="io"}', values: 0x9 40x19}
      - {series: 'fifomux_input_tracer_drops_total{source="db7", input="cpu"}', values: 7x29}
    alert_rule_test:
      - {eval_time: 9m, alertname: FifomuxTracerDrops}
      - eval_time: 11m
        alertname: FifomuxTracerDrops
        exp_alerts:
          - exp_labels: {source: db7, input: io, severity: warning}
            exp_annotations: {summary: "db7: the tracer of io drops records, so its numbers are low"}
      - {eval_time: 21m, alertname: FifomuxTracerDrops}

  - interval: 1m
    input_series:
      - {series: 'fifomux_input_skipped_total{source="db7", input="io", reason="columns"}', values: _x10 1x19}
    alert_rule_test:
      - {eval_time: 9m, alertname: FifomuxLinesSkipped}
      - eval_time: 11m
        alertname: FifomuxLinesSkipped
        exp_alerts:
          - exp_labels: {source: db7, input: io, reason: columns, severity: warning}
            exp_annotations: {summary: "db7: lines of io are skipped (columns)"}
      - {eval_time: 22m, alertname: FifomuxLinesSkipped}

  - interval: 1m
    input_series:
      - {series: 'fifomux_input_skipped_total{source="db7", input="io", reason="columns"}', values: 1x19 2x9}
    alert_rule_test:
      - {eval_time: 19m, alertname: FifomuxLinesSkipped}
      - eval_time: 21m
        alertname: FifomuxLinesSkipped
        exp_alerts:
          - exp_labels: {source: db7, input: io, reason: columns, severity: warning}
            exp_annotations: {summary: "db7: lines of io are skipped (columns)"}

  - interval: 1m
    input_series:
      - {series: 'fifomux_sink_dropped_total{source="db7", sink="graphite://carbon:2003"}', values: 0x9 500x19}
    alert_rule_test:
      - {eval_time: 9m, alertname: FifomuxPointsDropped}
      - eval_time: 11m
        alertname: FifomuxPointsDropped
        exp_alerts:
          - exp_labels: {source: db7, sink: "graphite://carbon:2003", severity: critical}
            exp_annotations: {summary: "db7: points for graphite://carbon:2003 are dropped"}
      - {eval_time: 21m, alertname: FifomuxPointsDropped}

  - interval: 1m
    input_series:
      - {series: 'fifomux_sink_connected{source="db7", sink="graphite://carbon:2003"}', values: 1x9 0x9 1x9}
    alert_rule_test:
      - {eval_time: 13m, alertname: FifomuxSinkDown}
      - eval_time: 16m
        alertname: FifomuxSinkDown
        exp_alerts:
          - exp_labels: {source: db7, sink: "graphite://carbon:2003", severity: critical}
            exp_annotations: {summary: "db7: graphite://carbon:2003 takes no points"}
      - {eval_time: 21m, alertname: FifomuxSinkDown}

  - interval: 1m
    input_series:
      - {series: 'fifomux_sink_connected{source="db7", sink="graphite://carbon:2003"}', values: 1x9 stale _x9 1x9}
      - {series: 'fifomux_sink_connected{source="db8", sink="stdout"}', values: 1x29}
    alert_rule_test:
      - {eval_time: 13m, alertname: FifomuxSilent}
      - eval_time: 16m
        alertname: FifomuxSilent
        exp_alerts:
          - exp_labels: {source: db7, severity: critical}
            exp_annotations: {summary: "db7: nothing comes from its fifomux"}
      - {eval_time: 22m, alertname: FifomuxSilent}
