import assert from 'node:assert/strict';
import { test } from 'node:test';
import { playbook, writeFiles } from '../harness/index.js';
import { rig } from './engine-rig.js';

const NEVER = '{debug: {}, register: seen, until: false, retries: 1, delay: 0}';
const CASES: [tasks: string, gap: string | undefined][] = [
  [
    '[{meta: end_play, when: false}, {meta: flush_handlers}, {debug: {}, failed_when: false, ignore_errors: true}]',
    undefined,
  ],
  ['[{fail: {}, ignore_errors: true}]', 'ignored-failure'],
  ['[{block: [{fail: {}}], rescue: [{debug: {}}]}]', 'ignored-failure'],
  ['[{command: "false", failed_when: false}]', 'ignored-failure'],
  ['[{meta: end_host, when: false}, {ansible.builtin.meta: end_play}]', 'ended-early'],
  ['[{meta: end_host}]', 'ended-early'],
  ['[{meta: end_batch}]', 'ended-early'],
];

for (const core of ['oldest', 'newest'] as const)
  for (const engine of ['fast', 'stock'] as const)
    test(`a run that succeeds says if it left work out: ${engine} engine, ${core} core`, async (t) => {
      const files = {
        'nobody.yml': '- {hosts: nobody, tasks: []}\n',
        'roles/short/tasks/main.yml': '- meta: end_role\n- fail: {}\n',
      };
      const { dir, run } = await rig(t, core, files, { engine });
      const gapOf = async (tasks: string, skipWaits = false) => {
        writeFiles(dir, { 'play.yml': playbook(tasks) });
        const { failure, gap } = await run('play.yml', { skipWaits });
        assert.equal(failure, undefined, tasks);
        return gap;
      };
      for (const [tasks, gap] of CASES) assert.equal(await gapOf(tasks), gap, tasks);
      assert.equal(await gapOf(`[${NEVER}]`, true), undefined, 'a wait that a plan skips');
      assert.equal((await run('nobody.yml')).gap, 'no-hosts');
      // ansible-core has end_role from 2.18 on.
      if (core === 'newest') assert.equal(await gapOf('[{include_role: {name: short}}]'), 'ended-early');
    });
