import { describeCause } from '../../shared/due/cause.js';
import type { RunRecord } from '../../shared/records/record.js';
import { isMap, type KubeObject } from '../../shared/kube/objects.js';
import { table } from '../cli/output.js';

interface Row {
  job: string;
  /** The Optimization whose data the Job holds. */
  data: string;
  owners: string;
  runs: number;
  periodic: number;
  right: boolean;
}

export interface Snapshot {
  optimizations: KubeObject[];
  jobs: KubeObject[];
  records: RunRecord[];
}

interface JobSpec {
  template: { spec: { containers: { env?: { name: string; value?: string }[] }[] } };
}

function modelIn(job: KubeObject): string | undefined {
  const [container] = (job.spec as JobSpec).template.spec.containers;
  return container?.env?.find(({ name }) => name === 'MODEL')?.value;
}

/** A row is right when the Job holds its resource's data, has that one owner, and took one run. */
export function rowsOf({ optimizations, jobs, records }: Snapshot): Row[] {
  const modelOf = ({ spec }: KubeObject): unknown => isMap(spec) && spec.model;
  return optimizations.map((optimization) => {
    const { name, uid } = optimization.metadata;
    const job = jobs.find(({ metadata }) => metadata.name === name);
    const owners = job?.metadata.ownerReferences ?? [];
    const model = job && modelIn(job);
    const data = optimizations.find((other) => modelOf(other) === model)?.metadata.name ?? '-';
    const all = records.find((record) => record.uid === uid)?.runs ?? [];
    const periodic = all.filter(({ cause }) => cause === describeCause({ type: 'period' })).length;
    const runs = all.length - periodic;
    const owned = owners.length === 1 && owners[0]?.uid === uid;
    return {
      job: job ? name : `${name} (missing)`,
      data,
      owners: owners.map((owner) => `${owner.kind}/${owner.name}`).join(', ') || '-',
      runs,
      periodic,
      right: owned && data === name && runs === 1 && !all.some(({ outcome }) => outcome === 'failed'),
    };
  });
}

export function tableOf(rows: Row[]): string {
  const body = rows.map((row) =>
    [row.job, row.data, row.owners, row.runs, row.periodic, row.right ? 'right' : 'WRONG'].map(String),
  );
  return table([['JOB', 'DATA OF', 'OWNER', 'RUNS', 'PERIODIC', 'VERDICT'], ...body]);
}
