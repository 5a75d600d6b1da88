import assert from 'node:assert/strict';
import { test } from 'node:test';
import { playbook, writeFiles } from '../harness/index.js';
import { thriftyStockPath } from '../harness/stock-path.js';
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
  ['[{command: "false", failed_when: false, no_log: true}]', 'ignored-failure'],
  [`[{command: "{{ item }}", failed_when: false, loop: ['false', 'true']}]`, 'ignored-failure'],
  [`[{debug: {msg: "{{ lookup('file', '/none', errors='ignore') }}"}}]`, 'failed-lookup'],
  ['[{command: "true", check_mode: true}]', 'check-mode'],
  ['[{shell: "true", args: {creates: /}, no_log: true}]', 'skipped-command'],
  ['[{command: "true", async: 9, poll: 0}]', 'unfinished-task'],
  ['[{name: spoilt, debug: {}}]', 'unread-result'],
  [
    `[{command: "true", async: 9, poll: 0, register: job},
      {async_status: {jid: "{{ job.ansible_job_id }}"}, register: r, until: r.finished, delay: 0, retries: 99},
      {shell: "test -e $HOME/again || ! touch $HOME/again", register: r, until: r.rc == 0, delay: 0},
      {include_role: {name: plain}}, {debug: {}, loop: [], no_log: true}, {debug: {}, when: false},
      {name: "{{ lookup('vars', 'none') }}", debug: {}}]`.replaceAll('\n', ''),
    undefined,
  ],
  ['[{meta: end_host}]', 'ended-early'],
  ['[{meta: end_batch}]', 'ended-early'],
];

for (const core of ['oldest', 'newest'] as const)
  for (const engine of ['fast', 'stock'] as const)
    test(`a run that succeeds says if it left work out: ${engine} engine, ${core} core`, async (t) => {
      const files = {
        'nobody.yml': '- {hosts: nobody, tasks: []}\n',
        // Ansible only warns when a callback throws. This one makes the next, which is ours, throw at one task.
        'callback_plugins/spoil.py': `from ansible.plugins.callback import CallbackBase
class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "spoil"
    def v2_runner_on_ok(self, result):
        if result._task.name == "spoilt":
            type(result).is_changed = None
    def v2_runner_on_start(self, host, task):
        if task.name == "crash":
            from ansible.executor.task_executor import TaskExecutor
            TaskExecutor.run = lambda _: 1 / 0
`,
        'roles/plain/tasks/main.yml': '- {debug: {}, changed_when: true, notify: h}\n',
        'roles/plain/handlers/main.yml': '- {name: h, debug: {}}\n',
        'roles/short/tasks/main.yml': '- meta: end_role\n- fail: {}\n',
      };
      const env = engine === 'stock' ? await thriftyStockPath() : {};
      const { dir, run } = await rig(t, core, files, { engine, env });
      const gapOf = async (tasks: string, skipWaits = false) => {
        writeFiles(dir, { 'play.yml': playbook(tasks) });
        const { failure, coverage } = await run('play.yml', { skipWaits });
        assert.equal(failure, undefined, tasks);
        return coverage === 'whole' ? undefined : (coverage?.gap ?? 'no proof');
      };
      for (const [tasks, gap] of CASES) assert.equal(await gapOf(tasks), gap, tasks);
      assert.equal(await gapOf(`[${NEVER}]`, true), undefined, 'a wait that a plan skips');
      assert.deepEqual((await run('nobody.yml')).coverage, { gap: 'no-hosts' });
      writeFiles(dir, { 'play.yml': playbook('[{debug: {}}]'), 'broken.yml': '[' });
      assert.deepEqual((await run('play.yml', { args: ['--check'] })).coverage, { gap: 'check-mode' });
      const lost = await run('play.yml', { args: ['-i', `${dir}/broken.yml`] });
      assert.deepEqual(lost.coverage, { gap: 'no-inventory' });
      if (engine === 'fast') {
        writeFiles(dir, { 'play.yml': playbook('[{name: crash, debug: {}}]') });
        const { failure } = await run('play.yml');
        assert.match(
          failure!.message,
          /^Task 'crash' .*ZeroDivisionError at \S+spoil.py:\d+: division by zero/,
        );
      }
      // ansible-core has end_role from 2.18 on.
      if (core === 'newest') assert.equal(await gapOf('[{include_role: {name: short}}]'), 'ended-early');
    });
