about: zpool iostat of illumos and OpenZFS, also with -l, -p, -q and -v
checked: read
command: zpool
no_first_report: [-y]
tables:
  - header: alloc free read write read write
    tree: [vdev, disk]
    since_boot: true
    # Named in turn, since OpenZFS prints some upper headings to the right of their columns.
    columns:
      - [pool=tag:pool, vdev=tag:vdev]
      - {roles: [alloc=level, free=level], unit: bytes, since_boot: false}  # -p prints 0 for a disk
      - {roles: [read=level:operations_read, write=level:operations_write], unit: /s, multiples: 1024}
      - {roles: [read=level:bandwidth_read, write=level:bandwidth_write], unit: bytes/s, multiples: 1024}
      - roles: [read=average:total_wait_read_us, write=average:total_wait_write_us,
                read=average:disk_wait_read_us, write=average:disk_wait_write_us,
                read=average:syncq_wait_read_us, write=average:syncq_wait_write_us,
                read=average:asyncq_wait_read_us, write=average:asyncq_wait_write_us,
                wait=average:scrub_wait_us, wait=average:trim_wait_us, wait=average:rebuild_wait_us]
        unit: us
        bare_unit: ns
      - roles: [pend=level:syncq_read_pend, pend=level:syncq_write_pend,
                pend=level:asyncq_read_pend, pend=level:asyncq_write_pend,
                pend=level:scrubq_read_pend, pend=level:trimq_write_pend,
                pend=level:rebuildq_write_pend]
        multiples: 1024
        since_boot: false
        help: Operations that wait in the queue
      - roles: [activ=level:syncq_read_activ, activ=level:syncq_write_activ,
                activ=level:asyncq_read_activ, activ=level:asyncq_write_activ,
                activ=level:scrubq_read_activ, activ=level:trimq_write_activ,
                activ=level:rebuildq_write_activ]
        multiples: 1024
        since_boot: false
        help: Operations from the queue that are in progress
  - header: latency read write read write read write read write scrub
    refuse: -w prints histograms side by side; use -l for the mean latencies
  - header: req_size ind agg ind agg
    refuse: -r prints histograms side by side; leave it out for operations and bandwidth
