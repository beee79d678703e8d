/**
 * Run at build time: prints a module with a class for each message of some `.proto` files. The
 * arguments are pairs of a name and a file, and each name becomes a namespace.
 */

import * as path from "node:path";
import {
  Enum,
  type Field,
  MapField,
  Namespace,
  type ReflectionObject,
  Root,
  Type,
} from "lf:protobufjs";
import { accessorName, pascalCase } from "./message.ts";

const namespaces = new Map<string | null, string>();
for (let i = 2; i < process.argv.length; i += 2)
  namespaces.set(process.argv[i + 1], process.argv[i]);

/** Where the definitions of files that are only imported go. */
function namespaceOf(item: ReflectionObject): string {
  return namespaces.get(item.filename) ?? `imported${item.parent?.fullName.replaceAll(".", "$")}`;
}

/** The path from the module to a message or an enumeration. A package is no part of it. */
function qualified(item: ReflectionObject): string {
  return `${item.parent instanceof Type ? qualified(item.parent) : namespaceOf(item)}.${item.name}`;
}

function scalarType(name: string): string {
  return { string: "string", bool: "boolean", bytes: "Uint8Array" }[name] ?? "number";
}

function accessors(field: Field): string[] {
  const { resolvedType: inner } = field;
  const [name, key] = [accessorName(field), JSON.stringify(field.name)];
  const item = inner ? `all.${qualified(inner)}` : scalarType(field.type);
  const getter = (type: string): string => `get${name}(): ${type} { return this.read(${key}); }`;
  const setter = (type: string): string =>
    `set${name}(value: ${type}): this { return this.write(${key}, value); }`;
  const clear = `clear${name}(): this { return this.write(${key}, undefined); }`;
  if (field instanceof MapField)
    return [getter(`Map<${scalarType(field.keyType)}, ${item}>`), clear];
  if (field.repeated) {
    const [initial, result] =
      inner instanceof Type ? [` = new all.${qualified(inner)}()`, "value"] : ["", "this"];
    const insert = `this.get${name}().splice(index ?? Infinity, 0, value); return ${result};`;
    const add = `add${pascalCase(field.name)}(value: ${item}${initial}, index?: number) { ${insert} }`;
    return [getter(`${item}[]`), setter(`${item}[]`), add, clear];
  }
  const type = inner instanceof Type ? `${item} | undefined` : item;
  const lines = [
    getter(type),
    setter(type),
    clear,
    `has${name}(): boolean { return this.holds(${key}); }`,
  ];
  return field.bytes
    ? [...lines, `get${name}_asU8(): Uint8Array { return this.read(${key}); }`]
    : lines;
}

function block(head: string, lines: string[]): string[] {
  return [`${head} {`, ...lines.map((line) => `  ${line}`), "}"];
}

function enumeration(name: string, values: [string, number][]): string[] {
  return block(
    `export enum ${name}`,
    values.map(([key, value]) => `${key.toUpperCase()} = ${value},`),
  );
}

function definition(item: ReflectionObject): string[] {
  if (item instanceof Enum) return enumeration(item.name, Object.entries(item.values));
  if (!(item instanceof Type)) return [];
  // A field marked `optional` has a `oneof` of its own, whose name starts with an underscore.
  const oneofs = item.oneofsArray.filter(({ name }) => !name.startsWith("_"));
  const choosers = oneofs.map(
    ({ name }) => `get${pascalCase(name)}Case(): number { return this.chosen("${name}"); }`,
  );
  const cases = oneofs.flatMap(({ name, fieldsArray }) =>
    enumeration(`${pascalCase(name)}Case`, [
      [`${name}_NOT_SET`, 0],
      ...fieldsArray.map((it): [string, number] => [it.name, it.id]),
    ]),
  );
  return [
    ...block(`export class ${item.name} extends __Message`, [
      ...item.fieldsArray.flatMap(accessors),
      ...choosers,
    ]),
    ...block(`export namespace ${item.name}`, [...item.nestedArray.flatMap(definition), ...cases]),
  ];
}

function descendants(item: ReflectionObject): ReflectionObject[] {
  return item instanceof Namespace
    ? item.nestedArray.flatMap((it) => [it, ...descendants(it)])
    : [];
}

function generate(): string[] {
  const root = new Root();
  root.resolvePath = (origin, target) =>
    target.startsWith("google/protobuf/") ? target : path.resolve(path.dirname(origin), target);
  root.loadSync([...namespaces.keys()] as string[], { keepCase: true }).resolveAll();
  const all = descendants(root).filter((it) => it instanceof Type || it instanceof Enum);
  const outermost = all.filter((it) => !(it.parent instanceof Type));
  const classes = all
    .filter((it) => it instanceof Type)
    .map((it) => `"${it.fullName}": ${qualified(it)},`);
  return [
    'import { Message as __Message, register } from "./message.ts";',
    'import * as all from "./protobufs.ts";',
    ...outermost.flatMap((it) => block(`export namespace ${namespaceOf(it)}`, definition(it))),
    ...block(`register(JSON.parse(${JSON.stringify(JSON.stringify(root))}),`, classes),
    ");",
  ];
}

try {
  console.log(generate().join("\n"));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
