about: zonestat of illumos and Solaris, the summary only
checked: read
pass_over:
  - 'Collecting data for first interval...'
  - '*Interval: [0-9]*, Duration: [0-9]*:[0-9][0-9]'
  - 'SUMMARY *Cpus/Online: *'
  - '[[]total] *[0-9]% *[0-9][KMGT] *[0-9]% *'
x-columns:
  - &cpus {roles: USED=level:cpu_used, help: CPUs in use}
  - &part {roles: "%PART=average", unit: "%", help: Use of the processor set}
tables:
  - header: ZONE USED %PART %CAP %SHRU USED PCT %CAP USED PCT %CAP
    columns:
      - ZONE=tag:zone
      - *cpus
      - *part
      - {roles: "%SHRU=average", unit: "%", help: Use of the CPU shares of the zone}
      - {roles: [USED=level:physical_used, USED=level:virtual_used], unit: bytes, multiples: 1024}
      - {roles: [PCT=level:physical_pct, PCT=level:virtual_pct], unit: "%"}
      - {roles: ["%CAP=average:cpu_cap_pct", "%CAP=average:physical_cap_pct", "%CAP=average:virtual_cap_pct"], unit: "%"}
  - header: ZONE USED %PART USED %USED USED %USED PBYTE %PUSE
    columns:
      - ZONE=tag:zone
      - *cpus
      - *part
      - {roles: [USED=level:physmem_used, USED=level:virtmem_used], unit: bytes, multiples: 1024}
      - {roles: ["%USED=level:physmem_used_pct", "%USED=level:virtmem_used_pct"], unit: "%"}
      - {roles: PBYTE=level, unit: bytes, multiples: 1024, help: Traffic on physical links}
      - {roles: "%PUSE=average", unit: "%", help: Use of the bandwidth of physical links}
  - rows: ['Report: Total Usage', 'Report: Average Usage', 'Report: High Usage']
    refuse: the reports of -R look like intervals but cover many; run zonestat without -R
