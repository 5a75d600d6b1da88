import { changesOf } from '../changes.js';
import type { Rig, Specimen } from '../rig.js';
import { failureOf, overdue, settle } from '../settle.js';
import type { Verdict } from '../verdict.js';

/** A second run changes no object. What Ansible calls `changed` is not looked at. */
export async function idempotent(rig: Rig, specimen: Specimen): Promise<Verdict> {
  const earlier = rig.runsOf(specimen);
  const run = await rig.rerun(specimen);
  if (!run?.hasEnded) return { faults: [overdue(rig, specimen, 'The second run did not end')] };
  const faults = [...failureOf(run), ...changesOf(run, 'The second run', earlier)];
  await settle(rig, specimen);
  return { faults };
}
