version: 1
tests:
  - name: a clock jumps ahead, and is later set right
    steps:
      - { at: 1m, do: set-clock, offset: 7m }
      - { at: 17m, do: set-clock, offset: 0s }
    until: 25m
    expect:
      - { at: 2m, firing: clock-skew, says: 7 min ahead, evidence: { offsetSeconds: 420 } }
      - { at: 18m, resolved: clock-skew }

  - name: a clock that is behind upsets no other rule, even with snapshots alone
    leaseRenewals: false
    steps:
      - { at: 1m, do: set-clock, offset: -45m }
    until: 30m
    expect:
      - { at: 2m, firing: clock-skew, says: 44 min 50 s behind }

  - name: a clock near the limit fires once
    steps:
      - { at: 1m, do: set-clock, offset: 65s, every: 15m, times: 3 }
      - { at: 11m, do: set-clock, offset: 55s, every: 15m, times: 3 }
    until: 50m
    expect:
      - { at: 2m, firing: clock-skew }

  - name: a small offset
    steps:
      - { at: 1m, do: set-clock, offset: -50s }
    until: 25m
    expect: []

  - name: one report that was slow on its way
    steps:
      - { at: 4m59s, do: set-clock, offset: -3m }
      - { at: 5m1s, do: set-clock, offset: 0s }
    until: 25m
    expect: []

  - name: a machine that reports before it has set its clock
    steps:
      - { at: 1m, do: set-clock, offset: -2h }
      - { at: 1m, do: report, every: 10s, times: 4 }
      - { at: 1m35s, do: set-clock, offset: 0s }
    until: 25m
    expect: []

  - name: leases alone show it within two minutes
    auditLog: false
    steps:
      - { at: 1m, do: set-clock, offset: -3m }
    until: 8m
    expect:
      - { at: 2m..3m, firing: clock-skew, says: behind }

  - name: a lease that stops is no clock
    auditLog: false
    only: [clock-skew]
    steps:
      - { at: 1m, do: stop-kubelet }
    until: 10m
    expect: []

  - name: so do leases that are listed every few seconds
    auditLog: false
    settings: { snapshots: { leaseSeconds: 10 } }
    steps:
      - { at: 1m, do: set-clock, offset: 3m }
    until: 8m
    expect:
      - { at: 1m..3m, firing: clock-skew, says: ahead }
