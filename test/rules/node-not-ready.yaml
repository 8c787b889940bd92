version: 1
tests:
  - name: a node stays down, and then comes back
    steps:
      - { at: 1m, do: stop-kubelet }
      - { at: 1m50s, do: set, conditions: { Ready: Unknown } }
      - { at: 14m, do: restart-kubelet }
      - { at: 14m5s, do: set, conditions: { Ready: True } }
    until: 16m
    expect:
      - { at: 11m50s, firing: node-not-ready, severity: warning, says: nothing is removing it }
      - { at: 14m5s, resolved: node-not-ready, ending: recovered }

  - name: False and then Unknown is one spell
    steps:
      - { at: 1m, do: set, conditions: { Ready: False }, reason: KubeletNotReady }
      - { at: 6m, do: stop-kubelet }
      - { at: 6m50s, do: set, conditions: { Ready: Unknown } }
    until: 12m
    expect:
      - { at: 11m, firing: node-not-ready }

  - name: a node joins and never becomes Ready
    auditLog: false
    steps:
      - { at: 1m, do: create-node }
      - { at: 1m, do: set, conditions: { Ready: False }, reason: KubeletNotReady }
    until: 16m
    expect:
      - { at: 11m, firing: node-not-ready, says: was never seen Ready }

  - name: three nodes share one finding
    only: [node-not-ready]
    nodes: [{ name: "n{1..9}" }]
    steps:
      - { at: 1m, do: set, node: "n{1..2}", conditions: { Ready: False } }
      - { at: 3m, do: set, node: n3, conditions: { Ready: False } }
    until: 15m
    expect:
      - { at: 13m, firing: node-not-ready, says: "3 nodes (n1, n2, n3) are not Ready" }

  - name: a spot reclaim, a scale-down, maintenance and a reboot
    only: [node-not-ready]
    nodes: [{ name: "spot, spare, serviced, rebooted" }]
    steps:
      - { at: 1m, do: shut-down, node: spot }
      - { at: 1m, do: taint, node: spare, key: ToBeDeletedByClusterAutoscaler }
      - { at: 1m, do: cordon, node: serviced }
      - { at: 2m, do: stop-kubelet, node: "spot, spare, serviced, rebooted" }
      - { at: 2m50s, do: set, node: "spot, spare, serviced, rebooted", conditions: { Ready: Unknown } }
      - { at: 9m, do: restart-kubelet, node: rebooted }
      - { at: 9m5s, do: set, node: rebooted, conditions: { Ready: True } }
    until: 20m
    expect: []

  - name: a node that was shut down, and that nothing removes
    settings: { rules: { node-not-ready: { shutDownSeconds: 900 } } }
    steps:
      - { at: 1m, do: shut-down }
    until: 17m
    expect:
      - { at: 16m, firing: node-not-ready, says: it was shut down }

  - name: a zone that goes silent has its page already
    only: [node-not-ready]
    nodes: [{ name: "n{1..6}" }]
    steps:
      - { at: 1m, do: stop-kubelet, node: "n{1..5}" }
      - { at: 1m50s, do: set, node: "n{1..5}", conditions: { Ready: Unknown } }
    until: 14m
    expect: []
