about: arcstat of illumos and OpenZFS, also with -x and -z
checked: read
pass_over: ['<State Changed>']
tables:
  # On OpenZFS the first row covers a few milliseconds instead, and is of no more use.
  - header: read miss miss% dmis dm% pmis pm% mmis mm%
    since_boot: true
    columns: &fields
      - time=time
      - {roles: read=level, unit: /s, multiples: 1000, help: Accesses to the ARC}
      - {roles: [hits=level, miss=level, l2read=level, l2hits=level, l2miss=level], unit: /s, multiples: 1000}
      - {roles: [dread=level, dhit=level, dmis=level], unit: /s, multiples: 1000, help: On demand}
      - {roles: [ddread=level, ddhit=level, ddmis=level], unit: /s, multiples: 1000, help: Data on demand}
      - {roles: [dmread=level, dmhit=level, dmmis=level], unit: /s, multiples: 1000, help: Metadata on demand}
      - {roles: [pread=level, phit=level, pmis=level], unit: /s, multiples: 1000, help: By prefetch}
      - {roles: [mread=level, mhit=level, mmis=level], unit: /s, multiples: 1000, help: Of metadata}
      - {roles: [mfu=level, mru=level, unc=level], unit: /s, multiples: 1000, help: Hits in this list}
      - {roles: [mfug=level, mrug=level], unit: /s, multiples: 1000, help: Hits in this ghost list}
      - {roles: eskip=level, unit: /s, multiples: 1000, help: Evictions skipped}
      - {roles: mtxmis=level, unit: /s, multiples: 1000, help: Failures to take a mutex}
      - roles: [ztotal=level, zhits=level, zahead=level, zpast=level, zmisses=level, zmax=level,
                zfuture=level, zstride=level, zissued=level, zactive=level]
        unit: /s
        multiples: 1000
        help: Of the predictive prefetcher
      - {roles: [hit%=average, miss%=average, l2hit%=average, l2miss%=average], unit: "%"}
      - roles: [dh%=average, ddh%=average, dmh%=average, ph%=average, mh%=average]
        unit: "%"
        help: Share of such accesses that hit
      - roles: [dm%=average, ddm%=average, dmm%=average, pm%=average, mm%=average]
        unit: "%"
        help: Share of such accesses that miss
      - {roles: [l2bytes=level, l2wbytes=level], unit: bytes/s, multiples: 1024}
      - {roles: c=level, unit: bytes, since_boot: false, help: Target size of the ARC}
      - roles: [arcsz=level, size=level, avail=level, free=level, need=level, l2size=level, l2asize=level]
        unit: bytes
        since_boot: false
  - header: read ddread ddh% dmread dmh% pread ph%
    since_boot: true
    columns: *fields
  - header: mfu mru mfug mrug eskip mtxmis
    since_boot: true
    columns: *fields
  - header: ztotal zhits zmisses zmax zissued
    since_boot: true
    columns: *fields
