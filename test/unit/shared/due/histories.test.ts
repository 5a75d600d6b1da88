// `due` over random histories: a world in which others edit and runs repair, with edits also in the middle of a run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { withFinalizer } from '../../../../shared/resource/finalizer.js';
import { nextFight, nextLoop } from '../../../../functions/reconcile/children/fights.js';
import { Ledger } from '../../../../functions/reconcile/children/ledger.js';
import { concluded, started } from '../../../../functions/reconcile/run/next-record.js';
import { nextRun, type Cause } from '../../../../shared/due/due.js';
import { keptOn, viewOf } from '../../../../shared/due/resource-view.js';
import { parseRecord, type RunRecord } from '../../../../shared/records/record.js';
import { child, liveOf, OWNER, SEED, watch, widget } from '../../values.js';

const NAMES = ['one', 'two'];
const judged = { watch: watch({ finalizer: { name: 'f' } }), periodMs: 0, hasStatus: true };

const name = fc.constantFrom(...NAMES);
const edit = fc.oneof(
  fc.record({ what: fc.constantFrom('spec', 'finalizer', 'noise', 'lose record') }),
  fc.record({ what: fc.constantFrom('damage', 'delete', 'unlabel'), name }),
);
type Edit = { what: string; name?: string };
/** Three moments of a run at which others may edit, and how it ends. */
const run = fc.record({
  during: fc.array(fc.array(edit, { maxLength: 2 }), { minLength: 3, maxLength: 3 }),
  end: fc.constantFrom('succeeds', 'succeeds', 'fails', 'dies'),
});

class World {
  resource = widget();
  children = new Map<string, any>();
  record?: RunRecord;
  now = 1_000_000;
  #count = 0;

  edit({ what, name = '' }: Edit): void {
    const { metadata } = this.resource;
    const old = this.children.get(name);
    if (what === 'spec')
      this.resource = widget({
        spec: { size: ++this.#count + 1 },
        metadata: { ...metadata, generation: metadata.generation + 1 },
      });
    if (what === 'finalizer') this.resource = { ...this.resource, metadata: { ...metadata, finalizers: [] } };
    if (what === 'noise')
      for (const [key, one] of this.children)
        this.children.set(key, this.#stored({ ...one, status: { at: this.#count } }));
    if (what === 'lose record') this.record = undefined;
    if (what === 'delete') this.children.delete(name);
    if (what === 'damage' && old)
      this.children.set(name, this.#stored({ ...old, data: { size: -++this.#count } }));
    if (what === 'unlabel' && old)
      this.children.set(name, this.#stored({ ...old, metadata: { ...old.metadata, labels: {} } }));
  }

  /** Runs if a run is due now or later, and says whether it did. */
  run(during: Edit[][] = [], end = 'succeeds'): boolean {
    const next = nextRun(this.record, liveOf(this.resource, [...this.children.values()], judged), this.now);
    if (!next) return false;
    this.now = Math.max(this.now, next.at) + 1;
    const { resource } = this;
    const sightings = (this.record?.children ?? []).map((one) => ({
      child: one,
      live: this.children.get(one.name) ?? 'absent',
    }));
    const ledger = new Ledger(OWNER, judged, [], { resource, children: sightings });
    const opening = { id: 'r', startedAt: this.now, cause: '' };
    const begun = started(this.record, {
      resource: OWNER,
      view: viewOf(resource, judged),
      revision: 'r1',
      run: opening,
      isChange: false,
    });
    this.#addFinalizer();
    for (const [index, name] of [...NAMES, undefined].entries()) {
      for (const one of during[index] ?? []) this.edit(one);
      if (name && (index === 0 || end === 'succeeds')) this.#apply(ledger, name, resource.spec.size);
    }
    this.record = end === 'dies' ? begun : this.#conclude(begun, ledger, next.cause, end);
    return true;
  }

  #apply(ledger: Ledger, name: string, size: number): void {
    const before = this.children.get(name);
    const sent = { name, labels: { app: 'a' } };
    const after = this.#stored(
      child({
        ...before,
        data: { size },
        metadata: { uid: `uid-${++this.#count}`, ...before?.metadata, ...sent },
      }),
    );
    this.children.set(name, after);
    ledger.wrote({
      address: { apiVersion: 'v1', plural: 'configmaps', namespace: 'north', name },
      before,
      after,
      sent,
    });
  }

  #conclude(begun: RunRecord, ledger: Ledger, cause: Cause, end: string): RunRecord | undefined {
    this.#addFinalizer();
    const round = { owner: OWNER, cause, changed: undefined, ledger, startedAt: this.now };
    const record = concluded(begun, {
      now: this.now,
      eventKey: 'e',
      parts: ledger.parts,
      children: ledger.children(end === 'succeeds'),
      failure: end === 'fails' ? {} : undefined,
      kept: keptOn(this.resource, judged),
      contest: nextFight(begun, round),
      loop: nextLoop(begun, round),
      jitter: 0,
    });
    return parseRecord(JSON.stringify(record));
  }

  #addFinalizer(): void {
    this.resource = withFinalizer(this.resource, 'f') ?? this.resource;
  }

  #stored(object: any) {
    return { ...object, metadata: { ...object.metadata, resourceVersion: `${++this.#count}` } };
  }
}

test('after any history, one more run at most brings rest, and no change was missed', () => {
  fc.assert(
    fc.property(fc.array(fc.oneof(edit, run), { maxLength: 25 }), (history) => {
      const world = new World();
      for (const step of history) {
        if ('what' in step) world.edit(step);
        else world.run(step.during, step.end);
      }
      world.run();
      assert.equal(world.run(), false);
      assert.deepEqual(world.resource.metadata.finalizers, ['f']);
      for (const name of NAMES) {
        const { data, metadata } = world.children.get(name);
        assert.deepEqual([data, metadata.labels], [{ size: world.resource.spec.size }, { app: 'a' }]);
      }
      world.edit({ what: 'noise' });
      assert.equal(world.run(), false);
    }),
    { ...SEED, numRuns: 400 },
  );
});
