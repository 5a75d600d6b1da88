import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stripVTControlCharacters } from 'node:util';
import { fleetMarkdown } from '../../../../infra/cli/fleet-markdown.js';
import { fleetText } from '../../../../infra/cli/fleet-text.js';
import { groupsOf, type ResourcePlan } from '../../../../infra/inspect/plan-groups.js';
import { deployment, edit, map, planOf } from '../inspect/plans.js';

const reportOf = (plans: ResourcePlan[]) => ({
  kind: 'Widget',
  word: 'widget',
  flags: ['--context=my cluster'],
  groups: groupsOf(plans),
});
const letters = (number: number) => number.toString(7).replace(/\d/g, (digit) => 'ABCDEFG'[Number(digit)]!);

test('300 resources fit one screen, and a pull request, however they differ', () => {
  const fleets: [(name: string, value: string) => ResourcePlan, RegExp][] = [
    [(name) => planOf(name, () => edit({ k: 'v' })), /298 {2}ConfigMap data.k changes\n/],
    [
      (name, image) =>
        planOf(name, () => [[deployment(name, { image }), deployment(name, { image: 'new' })]]),
      /298 {2}\[restarts Pods\] Deployment image changes, in 298 ways\n/,
    ],
    [(name, key) => planOf(name, () => edit({ [key]: 'v'.repeat(300) })), /\d+ {2}in other groups\. -o json/],
    [
      (name, task) =>
        planOf(name, () => [], {
          failure: { task, path: `${'/deep'.repeat(30)}.yml:7`, message: 'long '.repeat(99) },
        }),
      /deep\.yml:7\)\n.*in other groups \(\d+ failed\)/s,
    ],
  ];
  for (const [make, expected] of fleets) {
    const report = reportOf([
      ...Array.from({ length: 298 }, (_none, index) => make(`w${index}`, letters(index))),
      planOf('broken', () => [], { failure: { task: 'Check', message: 'no' } }),
      planOf('shrinking', () => [[map('old', {}), undefined]]),
    ]);
    const text = stripVTControlCharacters(fleetText(report));
    const lines = text.trimEnd().split('\n');
    assert.ok(lines.length <= 24 && lines.every((line) => line.length <= 110), text);
    assert.match(lines[2]!, /1 {2}\[deletes\] ConfigMap is deleted/);
    assert.match(lines.at(-1)!, /soloist plan widget\/shrinking -n shop '--context=my cluster'$/);
    assert.match(text, expected);
    const markdown = fleetMarkdown(report);
    assert.ok(markdown.length < 65_536);
    for (const form of [text, markdown])
      for (const name of ['shop/broken', 'shop/shrinking']) assert.ok(form.includes(name), form);
  }
});

test("users' text stays text", () => {
  const failure = { task: '`` <b>@all</b>\n# x', path: '*a*.yml:1', message: '```\n\x1b[2J[a](b)' };
  const report = reportOf([planOf('w', () => [], { failure })]);
  assert.ok(!fleetText(report).includes('\x1b[2J'));
  const markdown = fleetMarkdown(report);
  assert.ok(
    markdown.includes('\n### 1: ``` failed at the task "`` <b>@all</b> # x" ``` in `*a*.yml:1`\n'),
    markdown,
  );
  assert.ok(markdown.includes('\n````text\n```\n [2J[a](b)\n````\n'), markdown);
});
