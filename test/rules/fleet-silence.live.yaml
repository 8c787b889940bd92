"when a zone comes back, its last nodes get time to follow, and one that stays dead is then repaired":
  why: The pods are really marked, which ends the finding.
  expect:
    - { at: 2m5s, held: mark-pods-unready, node: "slow, dead", gate: fleet-silence }
    - { at: 3m20s, firing: fleet-silence }
    - { at: 7m30s, resolved: fleet-silence, says: "3 came back, 0 went and 1 stayed quiet" }
    - { firing: pods-ready-on-dead-node, node: dead }
    - { at: 7m30s, planned: mark-pods-unready, node: dead }
    - { at: 7m30s, resolved: pods-ready-on-dead-node, ending: still-down }

"healthy peers ignore their probes too, so the fault is shared, however few they are":
  why: The engine picks its own peers, so the fault must reach them all.
  hung: "n{1..20}"
  expect:
    - { at: 2m30s, firing: fleet-silence, says: do not answer a probe either }
