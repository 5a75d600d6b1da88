// Which objects an answer shows, also where it does not hold them whole.
import { isMap } from '../../../shared/kube/objects.js';
import { queryOf, type Address } from './address.js';

/** The most that an answer to this request can show. `kubectl wait` watches one object by a selector on its name. */
export function reachOf(address: Address, path: string): Address {
  const [, name] = /^metadata\.name==?([^,\\]+)$/.exec(queryOf(path).get('fieldSelector') ?? '') ?? [];
  // Without a namespace, the name may be found in any.
  return address.name === undefined && address.namespace ? { ...address, name } : address;
}

/** The objects that a list, a table or a list of metadata names. Nothing, unless it names every one of its rows. */
export function namedIn(address: Address, answer: unknown): Address[] | undefined {
  if (!isMap(answer)) return undefined;
  const isTable = answer.kind === 'Table' && 'rows' in answer;
  const rows = isTable ? answer.rows : answer.items;
  if (rows === null) return [];
  if (!Array.isArray(rows)) return undefined;
  const named = rows.flatMap((row: unknown): Address[] => {
    const object = isTable && isMap(row) ? row.object : row;
    const { name, namespace } = isMap(object) && isMap(object.metadata) ? object.metadata : {};
    if (typeof name !== 'string') return [];
    return [{ ...address, name, namespace: typeof namespace === 'string' ? namespace : address.namespace }];
  });
  return named.length === rows.length ? named : undefined;
}
