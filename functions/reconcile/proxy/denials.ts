// The requests of a run that RBAC refused, so that its failure can name the rule to add.
import { roleFor, ruleFor, type Rights } from '../../../shared/kube/rights.js';
import type { Response } from '../../../shared/kube/transport.js';
import { replyOf, responseOf } from './reply.js';

/** The API server's words, in JSON or in protobuf. Admission and quotas refuse with 403 too, but in other words. */
const DENIAL =
  /User "([^"]+)" cannot ([a-z]+) resource "([a-z\d.-]+)(?:\/([a-z\d-]+))?" in API group "([a-z\d.-]*)"(?: in the namespace "([a-z\d-]+)")?/;
const MOST_KEPT = 20;

interface Denial {
  user: string;
  rights: Rights;
}

export class Denials {
  private readonly seen = new Map<string, Denial>();
  /** Of the last request, if that was refused. */
  private last?: Denial;

  /** Gives back the same answer. */
  async notice<T extends Response>(response: T): Promise<T | Response> {
    this.last = undefined;
    if (response.status !== 403) return response;
    const reply = await replyOf(response);
    const [text, user = '', verb = '', resource = '', subresource, group = '', namespace] =
      DENIAL.exec(reply.bytes.toString().replaceAll('\\', '')) ?? [];
    if (text) {
      this.last = { user, rights: { group, resource, subresource, namespace, verbs: [verb] } };
      this.seen.delete(text);
      this.seen.set(text, this.last);
      for (const old of [...this.seen.keys()].slice(0, -MOST_KEPT)) this.seen.delete(old);
    }
    return responseOf(reply);
  }

  /**
   * Playbooks probe and ignore the refusal, so only those count that the failure quotes. Under `no_log` it quotes none,
   * and the run's last request stands in.
   */
  explain(failure: string): string[] {
    const plain = failure.replaceAll('\\', '');
    const quoted = [...this.seen].flatMap(([text, denial]) => (plain.includes(text) ? denial : []));
    return (quoted.length > 0 ? quoted : [this.last ?? []].flat()).map(
      ({ user, rights }) =>
        `A request was forbidden. Add this rule to ${roleFor(rights)} that is bound to ${user}: ${ruleFor(rights)}`,
    );
  }
}
