// Carries out one watch's rollout: it asks the rules in shared/rollout/, and stores what they say.
import { isDeepStrictEqual } from 'node:util';
import { repeat, sleep } from '../../shared/clock.js';
import { messageOf } from '../../shared/errors.js';
import { Once } from '../../shared/once.js';
import type { Operator, Subject } from '../../shared/operator/operator.js';
import { advance } from '../../shared/rollout/advance.js';
import { begin } from '../../shared/rollout/begin.js';
import { gateOf, type Gate } from '../../shared/rollout/gate.js';
import type { Member } from '../../shared/rollout/member.js';
import { parseRollout, wantedRevision, type RolloutState } from '../../shared/rollout/state.js';
import type { RolloutStore, StoredRollout } from '../../shared/rollout/store.js';
import type { RolloutSettings } from '../../shared/watches/watch.js';
import { announce } from './rollout-news.js';

const LOOK_MS = 250;
/** Progress that decides nothing is stored at most this often. */
const PROGRESS_MS = 2000;
const RETRY_MS = 3000;

export interface SteeringLinks {
  store: RolloutStore;
  settings: RolloutSettings;
  /** Nothing, until the resources and their records are listed, and while another source leads. */
  fleet(): Member[] | undefined;
  gateChanged(): void;
  warn(message: string): void;
}

export class Steering {
  admits: Gate = () => false;
  /** It has tried to line the resources up. A run before that would leave its resource out of the line. */
  hasBegun = false;
  private stored?: StoredRollout;
  /** `stored` is known, and no write of ours is on its way to it. */
  private isCurrent = false;
  private isListed = false;
  /** The state has had our revision, so another one in it is a newer source's. Taking it back would start a fight. */
  private hasClaimed = false;
  private wroteAt = -Infinity;
  private readonly once = new Once();

  constructor(
    private readonly operator: Operator,
    private readonly subject: Subject,
    private readonly links: SteeringLinks,
    private readonly signal: AbortSignal,
  ) {
    const listener = {
      changed: (stored: StoredRollout | undefined): void => this.changed(stored),
      synced: (): void => void (this.isListed = this.isCurrent = true),
      failed: (error: unknown): void => links.warn(`The rollout cannot be watched: ${messageOf(error)}`),
    };
    links.store.follow(subject.watch, listener, signal);
    signal.addEventListener('abort', () => operator.metrics.rollout(subject.watch, undefined));
    void repeat(operator.clock, LOOK_MS, signal, () => this.look());
  }

  private changed(stored: StoredRollout | undefined): void {
    const before = this.stored?.state;
    const state = stored?.state;
    this.stored = stored;
    this.isCurrent = this.isListed;
    this.operator.metrics.rollout(this.subject.watch, state?.attempt ?? { step: 0 });
    if (before && state && decisive(before) === decisive(state)) return;
    this.admits = gateOf(state, this.subject.revision);
    this.links.gateChanged();
  }

  private async look(): Promise<void> {
    const fleet = this.isCurrent && this.hasWork() ? this.links.fleet() : undefined;
    if (!fleet) return;
    try {
      await this.steer(fleet);
      if (this.hasClaimed) this.begun();
    } catch (error) {
      this.begun();
      this.links.warn(
        `The rollout of ${this.subject.watch.kind} cannot be stored, so it stands still: ${messageOf(error)}`,
      );
      await sleep(this.operator.clock, RETRY_MS, this.signal);
      this.isCurrent = true;
    }
  }

  private hasWork(): boolean {
    const state = this.stored?.state;
    if (!state || !this.hasClaimed) return true;
    if (wantedRevision(state) === this.subject.revision) return state.attempt !== undefined;
    if (this.once.first(wantedRevision(state))) {
      this.operator.log.warn(
        `Another revision has taken over the rollout of ${this.subject.watch.kind}. To go back to this one, restart it.`,
      );
    }
    return false;
  }

  private async steer(fleet: Member[]): Promise<void> {
    const { clock } = this.operator;
    const { watch, revision } = this.subject;
    const { store, settings } = this.links;
    const { stored } = this;
    const before = stored?.state;
    const wish = { revision, settings, needsReady: watch.soloist.ready ?? false, now: clock.now() };
    const naming = { operator: store.operator, group: watch.group, kind: watch.kind };
    const next = advance(
      this.hasClaimed && before ? before : begin(before, fleet, wish, naming),
      fleet,
      wish,
    );
    const isMinor = before && decisive(before) === decisive(next);
    if (isMinor && (clock.monotonic() < this.wroteAt + PROGRESS_MS || isSame(before, next))) {
      this.hasClaimed = true;
      return;
    }
    this.isCurrent = false;
    this.wroteAt = clock.monotonic();
    if (!(await store.write(stored, next))) return;
    this.hasClaimed = true;
    announce(this.operator, watch, before, next);
  }

  private begun(): void {
    if (this.hasBegun) return;
    this.hasBegun = true;
    this.links.gateChanged();
  }
}

/** All that decides who may run, and when the step ends. */
function decisive({ completed, line, attempt }: RolloutState): string {
  const { revision, admitted, paused, halted, soak } = attempt ?? {};
  return JSON.stringify([completed, line, revision, admitted, paused, halted, soak]);
}

function isSame(stored: RolloutState, next: RolloutState): boolean {
  return isDeepStrictEqual(stored, parseRollout(JSON.stringify(next)));
}
