about: vm_stat of macOS, with an interval or once
checked: read
# The row after every header has the totals since boot, not only the first.
since_boot_after: ['Mach Virtual Memory Statistics: (page size of *)']
tables:
  - header: free active specul inactive throttle wired prgable faults copy 0fill reactive purged
    since_boot: true
    columns:
      - roles: [free=level, active=level, specul=level, inactive=level, throttle=level, wired=level,
                prgable=level, file-backed=level, anonymous=level]
        unit: pages
        multiples: 1000
        since_boot: false
      - {roles: cmprssed=level, unit: pages, multiples: 1000, since_boot: false, help: Stored in the compressor}
      - {roles: cmprssor=level, unit: pages, multiples: 1000, since_boot: false, help: Occupied by the compressor}
      - {roles: faults=value, multiples: 1000}
      - {roles: copy=value, unit: pages, multiples: 1000, help: Copied on write}
      - {roles: dcomprs=value, unit: pages, multiples: 1000, help: Decompressed}
      - {roles: comprs=value, unit: pages, multiples: 1000, help: Compressed}
      - roles: [0fill=value, reactive=value, purged=value, pageins=value, pageout=value,
                swapins=value, swapouts=value]
        unit: pages
        multiples: 1000
  # Printed once, a running total has no growth to send, so it is a level too.
  - rows: ['Pages free:  *[0-9].']
    columns:
      - {roles: ["Pages *=level", "* pages=level", "Page[io]*=level", "Swap*=level", "*ompressions=level"], unit: pages}
      - "*=level"
