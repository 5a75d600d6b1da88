// Knative knows how busy an instance is only by its open requests, and ends every request after `timeoutSeconds`.
// So an instance whose run has outlasted its request looks idle. It would be sent every further event, and its quick
// refusals would start no other instance.
//
// Such an instance keeps the next event's request open, which takes the place that the run really has, and sends the
// event to its own Service again. Knative then sees two requests, and gives the second to another instance.
import type { Answer, Message } from '../../shared/contract/event.js';

/** Sends an event to the function's own Service. Nothing, when no answer came before `signal`, or at all. */
export type PassOn = (message: Message, signal: AbortSignal) => Promise<Answer | undefined>;

export class Overflow {
  /** Runs that go on after their request has ended. */
  private unseenRuns = 0;
  /** One for each event that is being passed on. Its request stands for one of those runs. */
  private readonly passing = new Set<AbortController>();

  constructor(private readonly passOn: PassOn) {}

  /** The request for this run has ended: it was answered 202, or its sender left. */
  outlasted(run: Promise<unknown>): void {
    this.unseenRuns++;
    void run.then(() => {
      this.unseenRuns--;
      // There is room here again. At `maxScale` the event would otherwise wait for the place that it holds itself.
      if (this.passing.size > this.unseenRuns) this.recall([...this.passing].at(-1));
    });
  }

  /**
   * Another instance's answer to an event for which this one has no room. Nothing, if none came before `ended`, or if
   * Knative already sees every run here. The latter is also what keeps an event from going round for ever.
   */
  async elsewhere(message: Message, ended: AbortSignal): Promise<Answer | undefined> {
    if (this.passing.size >= this.unseenRuns || ended.aborted) return undefined;
    const pass = new AbortController();
    this.passing.add(pass);
    ended.addEventListener('abort', () => this.recall(pass));
    try {
      return await this.passOn(message, pass.signal);
    } finally {
      this.passing.delete(pass);
    }
  }

  private recall(pass: AbortController | undefined): void {
    if (pass && this.passing.delete(pass)) pass.abort();
  }
}
