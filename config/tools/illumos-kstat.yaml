about: kstat -p of illumos
checked: read
pass_over: ['[a-z]*:[0-9]*:*:class[[:cntrl:]][a-z]*']
tables:
  # Any script may print four parts and a number, so it takes a statistic of every kstat or a common
  # module to show that this is kstat. For another, use --tool.
  - rows:
      - '*:[0-9]*:*:crtime[[:cntrl:]]*'
      - '*:[0-9]*:*:snaptime[[:cntrl:]]*'
      - 'zfs:[0-9]*:*:*[[:cntrl:]]*'
      - 'unix:[0-9]*:*:*[[:cntrl:]]*'
      - 'cpu:[0-9]*:sys:*[[:cntrl:]]*'
      - 'cpu:[0-9]*:vm:*[[:cntrl:]]*'
      - 'cpu_info:[0-9]*:*:*[[:cntrl:]]*'
      - 'cpu_stat:[0-9]*:*:*[[:cntrl:]]*'
      - 'sd:[0-9]*:*:*[[:cntrl:]]*'
      - 'sderr:[0-9]*:*:*[[:cntrl:]]*'
      - 'blkdev:[0-9]*:*:*[[:cntrl:]]*'
      - 'cmdk:[0-9]*:*:*[[:cntrl:]]*'
      - 'link:[0-9]*:*:*[[:cntrl:]]*'
      - 'ip:[0-9]*:ip*:*[[:cntrl:]]*'
      - 'tcp:[0-9]*:tcp*:*[[:cntrl:]]*'
      - 'udp:[0-9]*:udp*:*[[:cntrl:]]*'
      - 'nfs:[0-9]*:*:*[[:cntrl:]]*'
      - 'caps:[0-9]*:*:*[[:cntrl:]]*'
      - 'zones:[0-9]*:*:*[[:cntrl:]]*'
      - 'zone_vfs:[0-9]*:*:*[[:cntrl:]]*'
      - 'zone_zfs:[0-9]*:*:*[[:cntrl:]]*'
      - 'memory_cap:[0-9]*:*:*[[:cntrl:]]*'
    columns:
      # Text that ends in a number, stamps, addresses, and labels that may look like numbers.
      - roles: ["*[[:cntrl:]]*=_", "*:class=_", "*:crtime=_", "*:snaptime=_", "*:[rw]lastupdate=_", "*:zonename=_",
                "unix:*:boot_time=_", "unix:*:kernelbase=_", "unix:*:econtig=_",
                "*err:Vendor=_", "*err:Product=_", "*err:Revision=_", "*err:Serial No=_"]
      # These wrap within seconds on a fast link, and each has a twin of 64 bits.
      - {roles: ["link:*:[ro]bytes=_", "link:*:[io]packets=_"]}
      # The levels among kstats that are otherwise all totals.
      - roles: ["cpu:*:sys:cpu_load_intr=level", "cpu:*:sys:iowait=level", "tcp:*:tcp:currEstab=level",
                "tcp:*:tcp:rto*=_", "tcp:*:tcp:maxConn=_", "tcp:*:tcp:connTableSize*=_"]
      - roles: ["cpu:*:sys:cpu_nsec_*=total", "*:[rw]time=total", "*:[rw]lentime=total"]
      - roles: ["*:nread=total", "*:nwritten=total", "*:[ro]bytes64=total", "*:arcstats:l2_read_bytes=total",
                "*:arcstats:l2_write_bytes=total", "*:arcstats:evict_l2_cached=total", "*:arcstats:evict_l2_*eligible=total"]
      - roles: ["cpu:*:sys:*=total", "cpu:*:vm:*=total", "tcp:*:tcp:*=total", "*:reads=total", "*:writes=total",
                "*err:* Errors=total", "*:[io]packets64=total", "*:[io]errors=total", "*:multircv=total", "*:multixmt=total",
                "*:brdcstrcv=total", "*:brdcstxmt=total", "*:norcvbuf=total", "*:noxmtbuf=total", "link:*:collisions=total",
                "link:*:unknowns=total", "unix:*:lbolt=total", "unix:*:clk_intr=total", "*:system_pages:nalloc*=total",
                "*:system_pages:nfree*=total", "*:system_pages:*_scan=total", "*:system_pages:n_throttle=total",
                "unix:*:vminfo:*=total", "unix:*:sysinfo:*=total"]
      - roles: ["*:arcstats:*hits=total", "*:arcstats:*miss*=total", "*:arcstats:*_skip=total", "*:arcstats:deleted=total",
                "*:arcstats:evict_not_enough=total", "*:arcstats:hash_collisions=total", "*:arcstats:*sync=total",
                "*:arcstats:memory_throttle_count=total", "*:arcstats:demand_hit_*=total", "*:arcstats:duplicate_reads=total",
                "*:arcstats:l2_feeds=total", "*:arcstats:l2_rw_clash=total", "*:arcstats:l2_free_on_write=total",
                "*:arcstats:l2_abort_lowmem=total", "*:arcstats:l2_cksum_bad=total", "*:arcstats:l2_io_error=total",
                "*:arcstats:l2_*writes*=total", "*:arcstats:l2_evict_*=total", "*:arcstats:l2_rebuild_*=total"]
      - roles: ["*:arcstats:*size=level", "*:arcstats:[cp]=level", "*:arcstats:c_m??=level", "*:arcstats:arc_meta_*=level",
                "*:arcstats:*_evictable_*=level"]
      - "*=level"
  - rows: ['module: * instance: [0-9]*']
    refuse: its values do not stand beside the names of their kstats; use kstat -p
