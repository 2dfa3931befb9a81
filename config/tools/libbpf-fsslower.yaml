about: fsslower, ext4slower and their like, of libbpf-tools and bcc
checked: run
tables:
  - header: TIME COMM PID T BYTES OFF_KB LAT(ms) FILENAME
    columns:
      - {roles: [TIME=time, COMM=tag:comm, PID=_, T=tag:t, OFF_KB=_, FILENAME=_]}
      - {roles: BYTES=value, unit: bytes, missing: LL_MAX}
      - {roles: LAT(ms)=sample, unit: ms}
  - header: TASK PID TYPE BYTES OFFSET_b LATENCY_us FILE
    columns:
      - {roles: [ENDTIME_ns=_, ENDTIME_us=_, TASK=tag:task, PID=_, TYPE=tag:type, OFFSET_b=_, FILE=_]}
      - {roles: BYTES=value, unit: bytes, missing: LL_MAX}
      - {roles: LATENCY_us=sample, unit: us}
