version: 1
tests:
  - name: a zone goes quiet, which gives one finding and no repair
    nodes: &two-zones
      - { name: "a{1..4}", labels: { topology.kubernetes.io/zone: zone-a } }
      - { name: "b{1..7}", labels: { topology.kubernetes.io/zone: zone-b } }
      - { name: b8, labels: { topology.kubernetes.io/zone: zone-b }, pods: web }
    steps:
      - { at: 1m, do: bind, pod: web-1, node: a1 }
      - { at: 1m, do: bind, pod: web-2, node: a2 }
      - { at: 1m, do: bind, pod: web-3, node: a3 }
      - { at: 1m, do: bind, pod: web-4, node: a4 }
      - { at: 6m, do: start, pod: "web-{1..4}" }
    until: 9m
    expect:
      - { at: 1m15s, held: probe, node: "a{1..4}", gate: fleet-silence }
      - { at: 2m30s, firing: fleet-silence, evidence: { shared: zone, value: zone-a, quiet: 4 } }
      - { at: 6m, resolved: fleet-silence }

  - name: a fifth of a large cluster goes quiet, in no one group
    nodes: [{ name: "a{1..50}" }, { name: "b{1..200}" }]
    steps:
      - { at: 1m, do: stop-kubelet, node: "a{1..50}" }
      - { at: 1m50s, do: set, node: "a{1..50}", conditions: { Ready: Unknown } }
    until: 4m
    only: [fleet-silence]
    expect:
      - { at: 3m20s, firing: fleet-silence, evidence: { shared: everything, quiet: 50 } }

  - name: two dead nodes are no pattern
    nodes: *two-zones
    steps:
      - { at: 1m, do: stop-kubelet, node: "a1, a2" }
      - { at: 1m50s, do: set, node: "a1, a2", conditions: { Ready: Unknown } }
    until: 8m
    expect: []

  - name: a zone that is scaled away
    nodes: *two-zones
    steps:
      - { at: 1m, do: stop-kubelet, node: "a{1..4}" }
      - { at: 1m50s, do: set, node: "a{1..4}", conditions: { Ready: Unknown } }
      - { at: 2m, do: delete-node, node: "a{1..4}" }
    until: 8m
    expect: []

  - name: when a zone comes back, its last nodes get time to follow, and one that stays dead is then repaired
    nodes:
      - { name: "a{1..2}", labels: { topology.kubernetes.io/zone: zone-a } }
      - { name: slow, labels: { topology.kubernetes.io/zone: zone-a }, pods: web }
      - { name: dead, labels: { topology.kubernetes.io/zone: zone-a }, pods: db }
      - { name: "b{1..8}", labels: { topology.kubernetes.io/zone: zone-b } }
    steps:
      - { at: 1m, do: stop-kubelet, node: "a1, a2, slow, dead" }
      - { at: 1m50s, do: set, node: "a1, a2, slow, dead", conditions: { Ready: Unknown } }
      - { at: 6m, do: reconnect, node: "a1, a2" }
      - { at: 6m, do: set, node: "a1, a2", conditions: { Ready: True } }
      - { at: 6m20s, do: reconnect, node: slow }
      - { at: 6m20s, do: set, node: slow, conditions: { Ready: True } }
    until: 9m
    expect:
      - { at: 2m5s, held: mark-pods-unready, node: "slow, dead", gate: fleet-silence }
      - { at: 3m20s, firing: fleet-silence }
      - { at: 7m30s, resolved: fleet-silence, says: "3 came back, 0 went and 1 stayed quiet" }
      - { firing: pods-ready-on-dead-node, node: dead }
      - { at: 7m30s, planned: mark-pods-unready, node: dead }

  - name: healthy peers ignore their probes too, so the fault is shared, however few they are
    nodes: [{ name: "n{1..20}" }]
    steps:
      - { at: 0s, do: bind, pod: old, node: n9 }
      - { at: 1s, do: start, pod: old }
      - { at: 1m, do: bind, pod: web, node: n1 }
      - { at: 1m20s, do: bind, pod: nodeproof/nodeproof-probe-2, node: n2 }
      - { at: 1m30s, do: bind, pod: nodeproof/nodeproof-probe-3, node: n3 }
    until: 6m
    expect:
      - { at: 1m15s, planned: probe, node: n1 }
      - { at: 2m30s, firing: fleet-silence, says: do not answer a probe either, evidence: { quiet: 3 } }
      - { held: fence, gate: fleet-silence, node: "n2, n3" }
