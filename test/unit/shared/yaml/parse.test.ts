import assert from 'node:assert/strict';
import { test } from 'node:test';
import { UserError } from '../../../../shared/errors.js';
import { stringifyExact } from '../../../../shared/yaml/exact-json.js';
import { parseKubeYaml } from '../../../../shared/yaml/parse.js';

test('YAML is read as Kubernetes reads it', () => {
  for (const [yaml, json] of [
    ['[yes, No, on, OFF, y, "yes", yEs, ~, Null]', '[true,false,true,false,true,"yes","yEs",null,null]'],
    ['[0644, 0o17, 0x1F, 0b11, -010, 1_000, 08, +1, 1e3, .5, 1.]', '[420,15,31,3,-8,1000,8,1,1000,0.5,1]'],
    [
      '[2030-01-31, 2030-01-31T10:00:00Z, 1:30, 1.2.3, 1e999, _1]',
      '["2030-01-31","2030-01-31T10:00:00Z","1:30","1.2.3","1e999","_1"]',
    ],
    ['[9007199254740993, -9223372036854775808]', '[9007199254740993,-9223372036854775808]'],
    ['[!!str 1, !!int "2", !other 3, !!binary aGk=]', '["1",2,"3","hi"]'],
    ['{on: 1, 0x10: 2, k: }', '{"16":2,"true":1,"k":null}'],
    ['__proto__: {a: 1}', '{"__proto__":{"a":1}}'],
    ['- &a {p: 1, q: 1}\n- {<<: [*a, {p: 2, r: 2}], q: 3}', '[{"p":1,"q":1},{"p":1,"r":2,"q":3}]'],
    ['{p: 1, <<: {p: 2}, "<<": 3}', '{"p":2,"<<":3}'],
    ['a: |\r\n  007\r\n---\r\nb: 1', '{"a":"007\\n"}'],
    ['', 'null'],
  ]) {
    assert.equal(stringifyExact(parseKubeYaml(yaml)), json, yaml);
  }
});

test('what is not JSON, or would explode, is refused', () => {
  const bomb = Array.from({ length: 40 }, (_, at) => `- &a${at + 1} [*a${at}, *a${at}]`).join('\n');
  for (const yaml of [
    'a: [',
    '[a]]',
    ']',
    'a: .inf',
    '[a]: 1',
    '<<: 1',
    '&a [*a]',
    `- &a0 x\n${bomb}`,
    '['.repeat(20_000),
    '- '.repeat(20_000),
    '[a: '.repeat(20_000),
  ]) {
    assert.throws(() => parseKubeYaml(yaml), UserError, yaml.slice(0, 20));
  }
});

test('what go-yaml accepts beyond YAML 1.2 is accepted', () => {
  for (const [yaml, json] of [
    ['a:\n  b: [1,\n  2, x\ny]\n  c: 3', '{"a":{"b":[1,2,"x y"],"c":3}}'],
    ['- a: {b: [\n  1\n]\n}\n  c: |\n    x\n- 2', '[{"a":{"b":[1]},"c":"x\\n"},2]'],
    ['a:\n  b: "x\n  y"\n  c: \'x\n\ny\'\nd: 1', '{"a":{"b":"x y","c":"x\\ny"},"d":1}'],
    ['a: "x"# note\nb: [1]# note\nc: |# note\n  x\nd: x#y', '{"a":"x","b":[1],"c":"x\\n","d":"x#y"}'],
    [`a: "it\\'s \\\\'"\nb: |\n  "\\'"`, `{"a":"it's \\\\'","b":"\\"\\\\'\\"\\n"}`],
  ]) {
    assert.equal(stringifyExact(parseKubeYaml(yaml)), json, yaml);
  }
  assert.throws(() => parseKubeYaml('a: [1,\n---\n2]'), UserError);
  assert.throws(() => parseKubeYaml(`a: "${"\\'".repeat(20)}"\nb: *c`), /line 2/);
});
