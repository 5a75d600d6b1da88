import type { Request } from '../../../shared/kube/transport.js';
import type { RunOutcome, Step } from '../handler.js';
import type { Observer } from '../proxy/context.js';

/** Is told what one run does, and has no say in it. `soloist test` judges runs by this. */
export interface Onlooker extends Pick<Observer, 'wrote' | 'deleted'> {
  reached(step: Step): void;
  /** Each request that the proxy sent, its own too, before the run gets the answer. */
  answered(request: Request, status: number): void;
  warned(reason: string, message: string): void;
  concluded(outcome: RunOutcome): void;
  /** With or without an outcome. */
  ended(): void;
}
