// How the cluster serves the kinds that the watches name. A CRD may be installed late, change, or come back under
// another plural or scope, so discovery is asked again whenever something hints at that.
import { isDeepStrictEqual } from 'node:util';
import { sleep } from '../../shared/clock.js';
import { messageOf } from '../../shared/errors.js';
import { MissingKind, type ApiKind } from '../../shared/kube/discovery.js';
import type { GroupVersionKind } from '../../shared/kube/kinds.js';
import type { Operator } from '../../shared/operator/operator.js';

/** The least time between two questions about one kind, and how often a kind that is missing is asked for. */
const PAUSE_MS = 2000;

export interface KindListener {
  /** Called with the first answer, and with each that differs from the one before. Nothing, if the kind is not served. */
  served(kind: ApiKind | undefined): void;
  /** It goes on asking. */
  trouble(message: string): void;
}

/** Follows one kind. It sends no request while the kind is served and nobody is in doubt. */
export class ServedKind {
  private doubt = new AbortController();

  constructor(
    private readonly operator: Operator,
    private readonly wanted: GroupVersionKind,
    private readonly listener: KindListener,
    private readonly signal: AbortSignal,
  ) {
    void this.follow();
  }

  askAgain(): void {
    this.doubt.abort();
  }

  private async follow(): Promise<void> {
    const { connection, clock } = this.operator;
    let last: ApiKind | undefined | 'unasked' = 'unasked';
    while (!this.signal.aborted) {
      const { signal: doubted } = (this.doubt = new AbortController());
      try {
        const kind = await connection.discovery.find(this.wanted);
        if (this.signal.aborted) return;
        if (!isDeepStrictEqual(kind, last)) this.listener.served((last = kind));
        if (!kind) throw new MissingKind(this.wanted);
      } catch (error) {
        this.listener.trouble(messageOf(error));
        this.askAgain();
      }
      await sleep(clock, PAUSE_MS, this.signal);
      if (!doubted.aborted) await new Promise((resolve) => doubted.addEventListener('abort', resolve));
    }
  }
}
