import assert from 'node:assert/strict';
import type { RolloutState } from '../../shared/rollout/state.js';
import { ROLLOUT, storedOf } from '../../shared/rollout/store.js';
import type { Api } from './api.js';

/** The state of the one rollout in this API's namespace. */
export async function rolloutIn(api: Api): Promise<RolloutState> {
  const [lease] = await api.list('Lease', ROLLOUT);
  const state = lease && storedOf(lease).state;
  assert.ok(state, 'No rollout is stored, or it cannot be read.');
  return state;
}
