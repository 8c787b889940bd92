import type { Machine, Pressure } from './machine.js';

type Wording = readonly [reason: string, message: string];

const PRESSURE_WORDING: Record<Pressure, { True: Wording; False: Wording }> = {
  MemoryPressure: {
    True: ['KubeletHasInsufficientMemory', 'kubelet has insufficient memory available'],
    False: ['KubeletHasSufficientMemory', 'kubelet has sufficient memory available'],
  },
  DiskPressure: {
    True: ['KubeletHasDiskPressure', 'kubelet has disk pressure'],
    False: ['KubeletHasNoDiskPressure', 'kubelet has no disk pressure'],
  },
  PIDPressure: {
    True: ['KubeletHasInsufficientPID', 'kubelet has insufficient PID available'],
    False: ['KubeletHasSufficientPID', 'kubelet has sufficient PID available'],
  },
};

export function maxPodsOf(machine: Machine): number {
  return machine.options.maxPods ?? 110;
}

function hostStatusOf(machine: Machine, old: any) {
  const resources = { cpu: '4', 'ephemeral-storage': '80Gi', memory: '16Gi', pods: String(maxPodsOf(machine)) };
  return {
    addresses: [
      { type: 'InternalIP', address: machine.address },
      { type: 'Hostname', address: machine.name },
    ],
    capacity: { ...resources, ...countDevices(machine, 'capacity') },
    allocatable: { ...resources, ...countDevices(machine, 'allocatable') },
    daemonEndpoints: { kubeletEndpoint: { Port: 10250 } },
    nodeInfo: {
      ...old.nodeInfo,
      machineID: machine.id.replaceAll('-', ''),
      systemUUID: machine.id,
      bootID: machine.bootId,
      kernelVersion: '6.1.0',
      osImage: 'Simulated',
      containerRuntimeVersion: 'simulated://1.0.0',
      kubeletVersion: machine.version,
      operatingSystem: 'linux',
      architecture: 'amd64',
    },
  };
}

/**
 * The status that the kubelet's setters make of the one in the API server, and the conditions that they flipped.
 * Other writers' conditions are kept. A pressure condition is reworded only when it flips, but Ready is rebuilt whole
 * each time, which is why a change to its message is noticed.
 */
export function nodeStatusOf(machine: Machine, old: any, pressures: ReadonlySet<Pressure>, notReady?: string) {
  const now = machine.timestamp();
  const conditions: any[] = structuredClone(old.conditions ?? []);
  const flipped: string[] = [];
  const set = (type: string, status: string, [reason, message]: Wording) => {
    let condition = conditions.find((other) => other.type === type);
    if (!condition) {
      condition = { type };
      conditions.push(condition);
    }
    condition.lastHeartbeatTime = now;
    if (condition.status !== status) {
      flipped.push(type);
      Object.assign(condition, { status, reason, message, lastTransitionTime: now });
    } else if (type === 'Ready') Object.assign(condition, { reason, message });
  };
  for (const [type, wording] of Object.entries(PRESSURE_WORDING)) {
    const status = pressures.has(type as Pressure) ? 'True' : 'False';
    set(type, status, wording[status]);
  }
  if (notReady) set('Ready', 'False', ['KubeletNotReady', notReady]);
  else set('Ready', 'True', ['KubeletReady', 'kubelet is posting ready status']);
  return { status: { ...old, ...hostStatusOf(machine, old), conditions }, flipped };
}

export function withoutHeartbeats(status: any): object {
  return { ...status, conditions: status.conditions?.map((one: any) => ({ ...one, lastHeartbeatTime: null })) };
}

function countDevices({ devices }: Machine, kind: 'capacity' | 'allocatable'): Record<string, string> {
  return Object.fromEntries(Object.entries(devices).map(([name, counts]) => [name, counts[kind]]));
}
