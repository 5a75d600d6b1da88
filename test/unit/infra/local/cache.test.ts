import assert from 'node:assert/strict';
import { existsSync, realpathSync, rmSync } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { test } from 'node:test';
import { cached } from '../../../../infra/local/cache.js';
import { scratch } from '../../scratch.js';

test('the first link stays, even if a rival makes it just as an attempt ends', async (t) => {
  process.env.SOLOIST_CACHE_DIR = scratch(t);
  const rival = realpathSync(scratch(t));
  let hasRivalWon!: Promise<boolean>;
  const folder = await cached('tools/a', '', async (attempt) => {
    hasRivalWon = new Promise((resolve) =>
      process.nextTick(() =>
        symlink(rival, attempt.replace(/-\w+$/, '')).then(
          () => resolve(true),
          () => resolve(false),
        ),
      ),
    );
  });
  assert.equal(folder === rival, await hasRivalWon);
});

test('a folder that was removed is filled anew', async (t) => {
  process.env.SOLOIST_CACHE_DIR = scratch(t);
  const fill = async () => undefined;
  rmSync(await cached('tools/a', '', fill), { recursive: true });
  assert.ok(existsSync(await cached('tools/a', '', fill)));
});
