# Prometheus's alerting rules for fifomux itself. They need `self_metrics: true`, and with a
# top-level `prefix` their names need that too.
groups:
  - name: fifomux
    rules:
      - alert: FifomuxTracerDead
        # Give the input a `stale_after`, and this also catches a tracer that runs but prints nothing.
        expr: fifomux_input_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }}: nothing prints into {{ $labels.input }}"

      - alert: FifomuxTracerDrops
        expr: increase(fifomux_input_tracer_drops_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }}: the tracer of {{ $labels.input }} drops records, so its numbers are low"

      - alert: FifomuxLinesSkipped
        # The counter appears with its first line, which increase() does not see in a scrape.
        expr: >
          increase(fifomux_input_skipped_total[10m]) > 0
          or (fifomux_input_skipped_total > 0 unless fifomux_input_skipped_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }}: lines of {{ $labels.input }} are skipped ({{ $labels.reason }})"

      - alert: FifomuxPointsDropped
        expr: increase(fifomux_sink_dropped_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }}: points for {{ $labels.sink }} are dropped"

      - alert: FifomuxSinkDown
        expr: fifomux_sink_connected == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }}: {{ $labels.sink }} takes no points"

      - alert: FifomuxSilent
        # A daemon cannot say that it has died, nor that the sink which brings these metrics is down.
        expr: >
          count by (source) (last_over_time(fifomux_sink_connected[1d]))
          unless count by (source) (fifomux_sink_connected)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }}: nothing comes from its fifomux"
