version: 1
tests:
  - name: running pods turn unready on one node, until it is mended
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{1..4}", node: "n{1..4}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{1..4}", node: "n{1..4}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{1..4}", node: "n{1..4}", owner: ReplicaSet/c }
      - { at: 0s, do: bind, pod: "d-{1..4}", node: "n{1..4}", owner: ReplicaSet/d }
      - { at: 5s, do: start, pod: "a-{1..4}, b-{1..4}, c-{1..4}, d-{1..4}" }
      - { at: 5m, do: report-pod, pod: "a-1, b-1, c-1", ready: false }
      - { at: 5m10s, do: warn-pod, pod: b-1, reason: Unhealthy, message: "Readiness probe failed: timeout" }
      - { at: 9m, do: report-pod, pod: "a-1, b-1, c-1", ready: true }
    until: 11m
    expect:
      - at: 7m
        firing: workloads-fail-here
        node: n1
        severity: critical
        says: >-
          3 of 4 workloads fail their readiness probes here since 00:05Z; 9 of their 9 replicas on other nodes are ready.
          The kubelet says of default/b-1: "Readiness probe failed: timeout".
      - { at: 9m, resolved: workloads-fail-here, ending: recovered }

  - name: a warning turns critical as more of them fail
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{1..4}", node: "n{1..4}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{1..4}", node: "n{1..4}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{1..4}", node: "n{1..4}", owner: ReplicaSet/c }
      - { at: 0s, do: bind, pod: "d-{1..4}", node: "n{1..4}", owner: ReplicaSet/d }
      - { at: 0s, do: bind, pod: "e-{1..4}", node: "n{1..4}", owner: ReplicaSet/e }
      - { at: 0s, do: bind, pod: "f-{1..4}", node: "n{1..4}", owner: ReplicaSet/f }
      - { at: 5s, do: start, pod: "a-{1..4}, b-{1..4}, c-{1..4}, d-{1..4}, e-{1..4}, f-{1..4}" }
      - { at: 2m, do: report-pod, pod: "a-1, b-1, c-1", ready: false }
      - { at: 5m, do: report-pod, pod: "d-1", ready: false }
    until: 8m
    expect:
      - { at: 4m, firing: workloads-fail-here, severity: warning, says: 3 of 6 }
      - { at: 7m, resolved: workloads-fail-here, ending: unknown }
      - { at: 7m, firing: workloads-fail-here, severity: critical, says: 4 of 6 }

  # projectcalico/calico#8300
  - name: pods crash after a reboot, and their agent is no second page
    only: [workloads-fail-here, daemon-pod-failing]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{1..4}", node: "n{1..4}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{1..4}", node: "n{1..4}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{1..4}", node: "n{1..4}", owner: ReplicaSet/c }
      - { at: 5s, do: start, pod: "a-{1..4}, b-{1..4}, c-{1..4}" }
      - { at: 0s, do: bind, pod: "agent-{1..4}", node: "n{1..4}", owner: DaemonSet/agent }
      - { at: 5s, do: start, pod: "agent-{1..4}" }
      - { at: 20m, do: set, conditions: { Ready: Unknown } }
      - { at: 20m, do: mark-unready, pod: "a-1, b-1, c-1" }
      - { at: 21m, do: restart-kubelet }
      - { at: 21m, do: report, bootId: second }
      - { at: 21m, do: set, conditions: { Ready: True } }
      - { at: 21m30s, do: crash, pod: "a-1, b-1, c-1, agent-1" }
      - { at: 24m, do: crash, pod: "a-1, b-1, c-1, agent-1", restarts: 4 }
    until: 30m
    expect:
      - {
          at: 26m,
          firing: workloads-fail-here,
          node: n1,
          says: "4 of 4 workloads crash here since 00:21Z, 1 min after a reboot",
        }

  # kubernetes/kubernetes#83348
  - name: one node alone cannot pull
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 1m, do: bind, pod: "a-{1..2}", node: "n{1..2}", owner: ReplicaSet/a, image: registry.example/a }
      - { at: 1m, do: bind, pod: "b-{1..2}", node: "n{1..2}", owner: ReplicaSet/b, image: registry.example/b }
      - { at: 65s, do: accept, pod: "a-1, b-1", waiting: ErrImagePull, message: 401 Unauthorized }
      - { at: 70s, do: start, pod: "a-2, b-2" }
    until: 7m
    expect:
      - { at: 5m5s, firing: workloads-fail-here, node: n1, says: 'default/a-1: "401 Unauthorized"' }

  - name: volumes attach for other tenants' databases, and not here
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 3m, do: bind, pod: "t1/db-0, u1/db-0", node: "n1, n2", owner: StatefulSet/db, image: db, claim: true }
      - { at: 3m, do: bind, pod: "t2/db-0, u2/db-0", node: "n1, n3", owner: StatefulSet/db, image: db, claim: true }
      - { at: 3m, do: bind, pod: "t3/db-0, u3/db-0", node: "n1, n4", owner: StatefulSet/db, image: db, claim: true }
      - { at: 3m1s, do: accept, pod: "t{1..3}/db-0" }
      - { at: 3m20s, do: start, pod: "u{1..3}/db-0" }
    until: 11m
    expect:
      - {
          at: 9m1s,
          firing: workloads-fail-here,
          node: n1,
          says: "stuck starting here since 00:03Z; 3 of their 3 replicas",
        }

  # NVIDIA/k8s-device-plugin#267
  - name: a bad GPU fails every Job that gets it
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 1m, do: bind, pod: "a-{1..6}", node: "n1, n1, n2, n2, n3, n4", owner: Job/a-29550001, image: a }
      - { at: 1m, do: bind, pod: "b-{1..6}", node: "n1, n1, n2, n2, n3, n4", owner: Job/b-29550001, image: b }
      - { at: 1m, do: bind, pod: "c-{1..6}", node: "n1, n1, n2, n2, n3, n4", owner: Job/c-29550001, image: c }
      - { at: 65s, do: start, pod: "a-{1..6}, b-{1..6}, c-{1..6}" }
      - { at: 80s, do: fail, pod: "a-{1..2}, b-{1..2}, c-{1..2}" }
      - { at: 3m, do: succeed, pod: "a-{3..6}, b-{3..6}, c-{3..6}" }
    until: 5m
    expect:
      - { at: 2m, firing: workloads-fail-here, node: n1, says: end in failure }

  - name: Jobs that fail now and then on any node
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 1m, do: bind, pod: "a-{1..6}", node: "n1, n1, n2, n2, n3, n4", owner: Job/a-29550001, image: a }
      - { at: 1m, do: bind, pod: "b-{1..6}", node: "n1, n1, n2, n2, n3, n4", owner: Job/b-29550001, image: b }
      - { at: 1m, do: bind, pod: "c-{1..6}", node: "n1, n1, n2, n2, n3, n4", owner: Job/c-29550001, image: c }
      - { at: 65s, do: start, pod: "a-{1..6}, b-{1..6}, c-{1..6}" }
      - { at: 80s, do: fail, pod: "a-{1..2}, b-{1..2}, c-{1..2}" }
      - { at: 80s, do: fail, pod: "a-3, b-3, c-3" }
      - { at: 3m, do: succeed, pod: "a-{4..6}, b-{4..6}, c-{4..6}" }
    until: 5m
    expect: []

  - name: runs of one CronJob are one workload
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - {
          at: 1m,
          do: bind,
          pod: "run-29550001-{1..6}",
          node: "n1, n1, n2, n2, n3, n4",
          owner: Job/run-29550001,
          image: run,
        }
      - {
          at: 1m,
          do: bind,
          pod: "run-29550002-{1..6}",
          node: "n1, n1, n2, n2, n3, n4",
          owner: Job/run-29550002,
          image: run,
        }
      - {
          at: 1m,
          do: bind,
          pod: "run-29550003-{1..6}",
          node: "n1, n1, n2, n2, n3, n4",
          owner: Job/run-29550003,
          image: run,
        }
      - { at: 65s, do: start, pod: "run-29550001-{1..6}, run-29550002-{1..6}, run-29550003-{1..6}" }
      - { at: 80s, do: fail, pod: "run-29550001-{1..2}, run-29550002-{1..2}, run-29550003-{1..2}" }
      - { at: 3m, do: succeed, pod: "run-29550001-{3..6}, run-29550002-{3..6}, run-29550003-{3..6}" }
    until: 5m
    expect: []

  - name: a pool fails alike, and gets one finding
    only: [workloads-fail-here]
    nodes:
      - { name: "n{1..3}", labels: { karpenter.sh/nodepool: blue, topology.kubernetes.io/zone: a } }
      - { name: "n{4..6}", labels: { karpenter.sh/nodepool: green, topology.kubernetes.io/zone: a } }
    steps:
      - { at: 0s, do: bind, pod: "a-{1..6}", node: "n{1..6}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{1..6}", node: "n{1..6}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{1..6}", node: "n{1..6}", owner: ReplicaSet/c }
      - { at: 5s, do: start, pod: "a-{1..6}, b-{1..6}, c-{1..6}" }
      - { at: 2m, do: report-pod, pod: "a-1, b-1, c-1", ready: false }
      - { at: 2m30s, do: report-pod, pod: "a-{2..3}, b-{2..3}, c-{2..3}", ready: false }
    until: 6m
    expect:
      - {
          at: 4m30s,
          firing: workloads-fail-here,
          severity: critical,
          says: They share pool blue.,
          evidence: { nodes: [n1, n2, n3] },
        }

  - name: DNS is down for all, and one node shows it first
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{1..4}", node: "n{1..4}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{1..4}", node: "n{1..4}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{1..4}", node: "n{1..4}", owner: ReplicaSet/c }
      - { at: 5s, do: start, pod: "a-{1..4}, b-{1..4}, c-{1..4}" }
      - { at: 2m, do: report-pod, pod: "a-1, b-1, c-1", ready: false }
      - { at: 3m, do: report-pod, pod: "a-{2..4}, b-{2..4}, c-{2..4}", ready: false }
    until: 8m
    expect: []

  - name: the last node to come back after an outage is blamed only if it stays behind
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..6}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{1..6}", node: "n{1..6}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{1..6}", node: "n{1..6}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{1..6}", node: "n{1..6}", owner: ReplicaSet/c }
      - { at: 5s, do: start, pod: "a-{1..6}, b-{1..6}, c-{1..6}" }
      - { at: 2m, do: report-pod, pod: "a-{1..6}, b-{1..6}, c-{1..6}", ready: false }
      - { at: 10m, do: report-pod, pod: "a-{3..6}, b-{3..6}, c-{3..6}", ready: true }
      - { at: 14m, do: report-pod, pod: "a-2, b-2, c-2", ready: true }
    until: 20m
    expect:
      - { at: 15m30s..17m30s, firing: workloads-fail-here, node: n1 }

  - name: a bad rollout of three workloads stops at one node
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{1..4}", node: "n{1..4}", owner: ReplicaSet/a-old, revision: old, image: a }
      - { at: 0s, do: bind, pod: "b-{1..4}", node: "n{1..4}", owner: ReplicaSet/b-old, revision: old, image: b }
      - { at: 0s, do: bind, pod: "c-{1..4}", node: "n{1..4}", owner: ReplicaSet/c-old, revision: old, image: c }
      - { at: 5s, do: start, pod: "a-{1..4}, b-{1..4}, c-{1..4}" }
      - { at: 2m, do: bind, pod: "a-5", node: "n1", owner: ReplicaSet/a-new, revision: new, image: a }
      - { at: 2m, do: bind, pod: "b-5", node: "n1", owner: ReplicaSet/b-new, revision: new, image: b }
      - { at: 2m, do: bind, pod: "c-5", node: "n1", owner: ReplicaSet/c-new, revision: new, image: c }
      - { at: 130s, do: crash, pod: "a-5, b-5, c-5" }
      - { at: 4m, do: crash, pod: "a-5, b-5, c-5", restarts: 4 }
    until: 8m
    expect: []

  - name: a dependency is down that only starting pods need
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{2..4}", node: "n{2..4}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{2..4}", node: "n{2..4}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{2..4}", node: "n{2..4}", owner: ReplicaSet/c }
      - { at: 5s, do: start, pod: "a-{2..4}, b-{2..4}, c-{2..4}" }
      - { at: 2m, do: bind, pod: "a-1", node: "n1", owner: ReplicaSet/a }
      - { at: 2m, do: bind, pod: "b-1", node: "n1", owner: ReplicaSet/b }
      - { at: 2m, do: bind, pod: "c-1", node: "n1", owner: ReplicaSet/c }
      - { at: 130s, do: crash, pod: "a-1, b-1, c-1" }
      - { at: 4m, do: crash, pod: "a-1, b-1, c-1", restarts: 4 }
    until: 8m
    expect: []

  - name: the same pods crash here after a peer has started well
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{2..4}", node: "n{2..4}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{2..4}", node: "n{2..4}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{2..4}", node: "n{2..4}", owner: ReplicaSet/c }
      - { at: 5s, do: start, pod: "a-{2..4}, b-{2..4}, c-{2..4}" }
      - { at: 2m, do: bind, pod: "a-1", node: "n1", owner: ReplicaSet/a }
      - { at: 2m, do: bind, pod: "b-1", node: "n1", owner: ReplicaSet/b }
      - { at: 2m, do: bind, pod: "c-1", node: "n1", owner: ReplicaSet/c }
      - { at: 130s, do: crash, pod: "a-1, b-1, c-1" }
      - { at: 4m, do: crash, pod: "a-1, b-1, c-1", restarts: 4 }
      - { at: 5m, do: bind, pod: "a-5", node: "n2", owner: ReplicaSet/a }
      - { at: 5m5s, do: start, pod: "a-5" }
    until: 8m
    expect:
      - { at: 6m, firing: workloads-fail-here, node: n1 }

  - name: a Secret that three Deployments share has gone
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{2..4}", node: "n{2..4}", owner: ReplicaSet/a, secret: db }
      - { at: 0s, do: bind, pod: "b-{2..4}", node: "n{2..4}", owner: ReplicaSet/b, secret: db }
      - { at: 0s, do: bind, pod: "c-{2..4}", node: "n{2..4}", owner: ReplicaSet/c, secret: db }
      - { at: 5s, do: start, pod: "a-{2..4}, b-{2..4}, c-{2..4}" }
      - { at: 30s, do: bind, pod: "a-1", node: "n1", owner: ReplicaSet/a, secret: db }
      - { at: 30s, do: bind, pod: "b-1", node: "n1", owner: ReplicaSet/b, secret: db }
      - { at: 30s, do: bind, pod: "c-1", node: "n1", owner: ReplicaSet/c, secret: db }
      - { at: 31s, do: accept, pod: "a-1, b-1, c-1" }
      - { at: 35s, do: warn-pod, pod: "a-1, b-1, c-1", reason: FailedMount, message: secret "db" not found }
    until: 9m
    expect: []

  - name: one release's pods fail together
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - {
          at: 0s,
          do: bind,
          pod: "a-{1..4}",
          node: "n{1..4}",
          owner: ReplicaSet/a,
          labels: { app.kubernetes.io/instance: shard },
        }
      - {
          at: 0s,
          do: bind,
          pod: "b-{1..4}",
          node: "n{1..4}",
          owner: ReplicaSet/b,
          labels: { app.kubernetes.io/instance: shard },
        }
      - {
          at: 0s,
          do: bind,
          pod: "c-{1..4}",
          node: "n{1..4}",
          owner: ReplicaSet/c,
          labels: { app.kubernetes.io/instance: shard },
        }
      - { at: 5s, do: start, pod: "a-{1..4}, b-{1..4}, c-{1..4}" }
      - { at: 2m, do: report-pod, pod: "a-1, b-1, c-1", ready: false }
    until: 6m
    expect: []

  - name: other nodes start their pods from cached images
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{2..4}", node: "n{2..4}", owner: ReplicaSet/a, image: registry.example/a }
      - { at: 0s, do: bind, pod: "b-{2..4}", node: "n{2..4}", owner: ReplicaSet/b, image: registry.example/b }
      - { at: 0s, do: bind, pod: "c-{2..4}", node: "n{2..4}", owner: ReplicaSet/c, image: registry.example/c }
      - { at: 5s, do: start, pod: "a-{2..4}, b-{2..4}, c-{2..4}" }
      - { at: 5m, do: bind, pod: "a-1", node: "n1", owner: ReplicaSet/a, image: registry.example/a }
      - { at: 5m, do: bind, pod: "b-1", node: "n1", owner: ReplicaSet/b, image: registry.example/b }
      - { at: 5m, do: bind, pod: "c-1", node: "n1", owner: ReplicaSet/c, image: registry.example/c }
      - { at: 5m, do: bind, pod: "a-5", node: "n2", owner: ReplicaSet/a, image: registry.example/a }
      - { at: 5m, do: bind, pod: "b-5", node: "n2", owner: ReplicaSet/b, image: registry.example/b }
      - { at: 5m, do: bind, pod: "c-5", node: "n2", owner: ReplicaSet/c, image: registry.example/c }
      - { at: 5m5s, do: accept, pod: "a-1, b-1, c-1", waiting: ErrImagePull, message: 429 Too Many Requests }
      - { at: 5m5s, do: start, pod: "a-5, b-5, c-5" }
    until: 11m
    expect: []

  - name: a restart rolls out images that were withdrawn
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 1m, do: bind, pod: "a-{1..2}", node: "n{1..2}", owner: ReplicaSet/a, image: registry.example/a }
      - { at: 1m, do: bind, pod: "b-{1..2}", node: "n{1..2}", owner: ReplicaSet/b, image: registry.example/b }
      - { at: 1m, do: bind, pod: "c-{1..2}", node: "n{1..2}", owner: ReplicaSet/c, image: registry.example/c }
      - { at: 65s, do: accept, pod: "a-1, b-1, c-1", waiting: ErrImagePull, message: "manifest unknown" }
      - { at: 65s, do: start, pod: "a-2, b-2, c-2" }
    until: 7m
    expect: []

  # aws/karpenter-provider-aws#2237
  - name: disks are still held by the node that the pods left
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-1", node: "n4", owner: StatefulSet/a, claim: true }
      - { at: 0s, do: bind, pod: "b-1", node: "n4", owner: StatefulSet/b, claim: true }
      - { at: 0s, do: bind, pod: "c-1", node: "n4", owner: StatefulSet/c, claim: true }
      - { at: 5s, do: start, pod: "a-1, b-1, c-1" }
      - { at: 50s, do: finish, pod: "a-1, b-1, c-1" }
      - { at: 1m, do: bind, pod: "a-{1..2}", node: "n{1..2}", owner: StatefulSet/a, claim: true }
      - { at: 1m, do: bind, pod: "b-{1..2}", node: "n{1..2}", owner: StatefulSet/b, claim: true }
      - { at: 1m, do: bind, pod: "c-{1..2}", node: "n{1..2}", owner: StatefulSet/c, claim: true }
      - { at: 61s, do: accept, pod: "a-1, b-1, c-1" }
      - { at: 80s, do: start, pod: "a-2, b-2, c-2" }
    until: 14m
    expect: []

  - name: an Event says that the volumes are held
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 1m, do: bind, pod: "a-{1..2}", node: "n{1..2}", owner: ReplicaSet/a, claim: true }
      - { at: 1m, do: bind, pod: "b-{1..2}", node: "n{1..2}", owner: ReplicaSet/b, claim: true }
      - { at: 1m, do: bind, pod: "c-{1..2}", node: "n{1..2}", owner: ReplicaSet/c, claim: true }
      - { at: 61s, do: accept, pod: "a-1, b-1, c-1" }
      - { at: 65s, do: warn-pod, pod: "a-1, b-1, c-1", reason: FailedAttachVolume, message: Multi-Attach error }
      - { at: 80s, do: start, pod: "a-2, b-2, c-2" }
    until: 14m
    expect: []

  - name: a new node's first minutes
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 1m, do: create-node }
      - { at: 70s, do: bind, pod: "a-{1..2}", node: "n{1..2}", owner: ReplicaSet/a }
      - { at: 70s, do: bind, pod: "b-{1..2}", node: "n{1..2}", owner: ReplicaSet/b }
      - { at: 70s, do: bind, pod: "c-{1..2}", node: "n{1..2}", owner: ReplicaSet/c }
      - { at: 80s, do: start, pod: "a-2, b-2, c-2" }
      - { at: 80s, do: crash, pod: "a-1, b-1, c-1" }
      - { at: 5m30s, do: start, pod: "a-1, b-1, c-1" }
    until: 8m
    expect: []

  - name: a drain
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{1..4}", node: "n{1..4}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{1..4}", node: "n{1..4}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{1..4}", node: "n{1..4}", owner: ReplicaSet/c }
      - { at: 5s, do: start, pod: "a-{1..4}, b-{1..4}, c-{1..4}" }
      - { at: 2m, do: cordon }
      - { at: 2m, do: report-pod, pod: "a-1, b-1, c-1", ready: false }
    until: 6m
    expect: []

  - name: the only node of its architecture, and the only one of its pool
    only: [workloads-fail-here]
    nodes:
      - { name: n1, labels: { kubernetes.io/arch: arm64 } }
      - { name: n2, labels: { kubernetes.io/arch: amd64, karpenter.sh/nodepool: odd } }
      - { name: "n{3..6}", labels: { kubernetes.io/arch: amd64 } }
    steps:
      - { at: 0s, do: bind, pod: "a-{1..6}", node: "n{1..6}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{1..6}", node: "n{1..6}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{1..6}", node: "n{1..6}", owner: ReplicaSet/c }
      - { at: 5s, do: start, pod: "a-{1..6}, b-{1..6}, c-{1..6}" }
      - { at: 2m, do: report-pod, pod: "a-{1..2}, b-{1..2}, c-{1..2}", ready: false }
    until: 6m
    expect: []

  - name: two workloads, and a third that soon recovers
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..4}" }]
    steps:
      - { at: 0s, do: bind, pod: "a-{1..4}", node: "n{1..4}", owner: ReplicaSet/a }
      - { at: 0s, do: bind, pod: "b-{1..4}", node: "n{1..4}", owner: ReplicaSet/b }
      - { at: 0s, do: bind, pod: "c-{1..4}", node: "n{1..4}", owner: ReplicaSet/c }
      - { at: 5s, do: start, pod: "a-{1..4}, b-{1..4}, c-{1..4}" }
      - { at: 2m, do: report-pod, pod: "a-1, b-1, c-1", ready: false }
      - { at: 3m30s, do: report-pod, pod: "c-1", ready: true }
    until: 8m
    expect: []

  - name: each of three Jobs fails once here, and never on other nodes
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..6}" }]
    steps:
      - { at: 1m, do: bind, pod: "a-{1..6}", node: "n{1..6}", owner: Job/a }
      - { at: 1m, do: bind, pod: "b-{1..6}", node: "n{1..6}", owner: Job/b }
      - { at: 1m, do: bind, pod: "c-{1..6}", node: "n{1..6}", owner: Job/c }
      - { at: 65s, do: start, pod: "a-{1..6}, b-{1..6}, c-{1..6}" }
      - { at: 80s, do: fail, pod: "a-1, b-1, c-1" }
      - { at: 90s, do: succeed, pod: "a-{2..6}, b-{2..6}, c-{2..6}" }
    until: 4m
    expect:
      - { at: 2m, firing: workloads-fail-here, node: n1 }

  - name: the same among many that succeed here is chance
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..6}" }]
    steps:
      - { at: 1m, do: bind, pod: "a-{1..6}", node: "n{1..6}", owner: Job/a }
      - { at: 1m, do: bind, pod: "b-{1..6}", node: "n{1..6}", owner: Job/b }
      - { at: 1m, do: bind, pod: "c-{1..6}", node: "n{1..6}", owner: Job/c }
      - { at: 65s, do: start, pod: "a-{1..6}, b-{1..6}, c-{1..6}" }
      - { at: 80s, do: fail, pod: "a-1, b-1, c-1" }
      - { at: 85s, do: bind, pod: "d-{1..20}", owner: Job/d }
      - { at: 90s, do: succeed, pod: "a-{2..6}, b-{2..6}, c-{2..6}, d-{1..20}" }
    until: 4m
    expect: []

  - name: one batch loses a race with the scheduler, and starts elsewhere
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..2}" }]
    steps:
      - { at: 1m, do: bind, pod: "a-{1..2}", node: "n{1..2}", owner: ReplicaSet/a }
      - { at: 1m, do: bind, pod: "b-{1..2}", node: "n{1..2}", owner: ReplicaSet/b }
      - { at: 1m, do: bind, pod: "c-{1..2}", node: "n{1..2}", owner: ReplicaSet/c }
      - { at: 61s, do: fail, pod: "a-1, b-1, c-1", reason: OutOfcpu }
      - { at: 65s, do: start, pod: "a-2, b-2, c-2" }
    until: 4m
    expect: []

  - name: the kubelet keeps rejecting what starts elsewhere
    only: [workloads-fail-here]
    nodes: [{ name: "n{1..2}" }]
    steps:
      - { at: 1m, do: bind, pod: "a-{1..2}", node: "n{1..2}", owner: ReplicaSet/a }
      - { at: 1m, do: bind, pod: "b-{1..2}", node: "n{1..2}", owner: ReplicaSet/b }
      - { at: 1m, do: bind, pod: "c-{1..2}", node: "n{1..2}", owner: ReplicaSet/c }
      - { at: 61s, do: accept, pod: "a-1, b-1, c-1" }
      - { at: 62s, do: fail, pod: "a-1, b-1, c-1", every: 30s, reason: UnexpectedAdmissionError }
      - { at: 65s, do: start, pod: "a-2, b-2, c-2" }
    until: 4m
    expect:
      - { at: 2m32s, firing: workloads-fail-here, node: n1, says: UnexpectedAdmissionError }
