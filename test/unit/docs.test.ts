import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../harness/tools.js';

const PAGES = ['.', 'docs']
  .flatMap((folder) => readdirSync(join(ROOT, folder)).map((name) => join(folder, name)))
  .filter((path) => path.endsWith('.md'));

const LINK = /\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]+))?\)/g;
/** A path in backticks that begins with a folder at the top of the tree. */
const PATH = /`((?:functions|shared|infra|test|docs|examples|knative|\.ci|\.github)\/[\w./-]*)`/g;

function prose(page: string): string {
  return readFileSync(join(ROOT, page), 'utf8').replace(/^ *```[^]*?^ *```/gm, '');
}

/** As GitHub makes them from the headings. */
function anchorsOf(page: string): string[] {
  return [...prose(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function broken(page: string): string[] {
  const text = prose(page);
  const links = [...text.matchAll(LINK)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  const paths = [...text.matchAll(PATH)].filter(([, path]) => !existsSync(join(ROOT, path!)));
  return [...links, ...paths].map(([found]) => `${page}: ${found}`);
}

test('every path, relative link and anchor in the docs exists', () => {
  assert.deepEqual(PAGES.flatMap(broken), []);
});

test("the README's table has every page", () => {
  const linked = [...prose('README.md').matchAll(LINK)].map(([, path]) => path);
  assert.deepEqual(
    PAGES.filter((page) => page.startsWith('docs/') && !linked.includes(page)),
    [],
  );
});
