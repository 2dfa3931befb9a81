about: rwbbypid.d of the DTraceToolkit, for bytes by process
checked: read
tables:
  - header: PID CMD DIR BYTES
    columns:
      - {roles: [PID=_, CMD=tag:cmd, DIR=tag:dir]}
      - {roles: BYTES=value, unit: bytes}
